package dev.drover.acceptance.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.SQLException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The limit on the rows that one statement keeps from being written twice. */
@Tag("soak")
class NotedRowsTest {
    private static final String TWICE =
            "WITH i AS (INSERT INTO noted SELECT 1, g FROM generate_series(1, %d) g) UPDATE noted SET id = 0 WHERE id < 9";

    @Test
    void aMillionRowsOfAShardAreKeptApartAndMoreAreRefused() throws Exception {
        try (TestCluster cluster = TestCluster.start(2)) {
            Endpoint router = cluster.router();
            router.execute(
                    "CREATE TABLE noted (k int, id int, PRIMARY KEY (k, id))",
                    "SELECT create_distributed_table('noted', 'k')");
            assertThatThrownBy(() -> router.execute(TWICE.formatted(1_200_000)))
                    .isInstanceOfSatisfying(
                            SQLException.class,
                            error -> assertThat(error.getSQLState()).isEqualTo("54000"))
                    .hasMessageContaining("a million rows");
            router.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", TWICE.formatted(1_000_000), "COMMIT");
            assertThat(router.value("SELECT count(*) FROM noted WHERE id > 0")).isEqualTo("1000000");
        }
    }
}
