package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import org.junit.jupiter.api.Test;

/** A write that the router undoes and tries elsewhere leaves nothing on a shard that it was slow to reach. */
class UndoneWritesTest extends OnShop {
    private static final int ROUNDS = 10;

    /** A new router has to connect to each shard, which takes longer than another's answer. */
    @Test
    void anUpsertThatMeetsAConflictLeavesNoEntryAndNoRow() throws SQLException {
        cluster.router()
                .execute(
                        "CREATE TABLE pairs (k int NOT NULL, a int UNIQUE, b int UNIQUE, changes int DEFAULT 0)",
                        "SELECT create_distributed_table('pairs', 'k')",
                        "INSERT INTO pairs SELECT n, n, n FROM generate_series(1, " + ROUNDS + ") n");
        for (int n = 1; n <= ROUNDS; n++) {
            String others = n % 2 == 0 ? ", (%1$d, %1$d, NULL), (%2$d, %2$d, NULL)".formatted(300 + n, 400 + n) : "";
            try (Extra fresh = startRouter(config -> config)) {
                fresh.endpoint()
                        .execute(("INSERT INTO pairs VALUES (%d, %d, %d)%s"
                                        + " ON CONFLICT (a) DO UPDATE SET changes = pairs.changes + 1")
                                .formatted(100 + n, n, 200 + n, others));
            }
        }
        assertThat(cluster.router().value("SELECT count(*) || ' ' || sum(changes) FROM pairs"))
                .isEqualTo(2 * ROUNDS + " " + ROUNDS);
        assertThat(cluster.router().column("INSERT INTO pairs (k, b) SELECT 0, generate_series(201, 299) RETURNING b"))
                .hasSize(99);
    }
}
