package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.operations.move.PausePoint;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** A table with global indexes moves, and so do its indexes, while it is written. */
class GlobalIndexMoveTest {
    @Test
    void tableAndIndexMoveAndStillMatch() throws Exception {
        try (Moves moves = new Moves();
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Endpoint router = moves.router();
            router.execute(
                    "CREATE TABLE users (id bigserial PRIMARY KEY, tenant int NOT NULL, email text UNIQUE)",
                    "CREATE TABLE orders (tenant int NOT NULL, buyer bigint REFERENCES users ON DELETE CASCADE)",
                    "SELECT create_distributed_table('users', 'tenant'), create_distributed_table('orders', 'tenant')",
                    "INSERT INTO users (tenant, email) SELECT n % 50, 'u' || n FROM generate_series(1, 200) n",
                    "INSERT INTO orders SELECT tenant, id FROM users");
            router.execute("INSERT INTO users (tenant, email) VALUES (" + moves.keyOn("users", "s2") + ", 'reused')");
            String upsert = "INSERT INTO users (tenant, email) VALUES (" + moves.keyOn("users", "s3")
                    + ", 'reused') ON CONFLICT DO NOTHING RETURNING email";
            String entries = Objects.requireNonNull(router.value(
                    "SELECT entries FROM drover.global_indexes WHERE index_name = 'users_email_key'::regclass"));

            long ofTable;
            try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.COPIED)) {
                ofTable = moves.start("users", Moves.OF_S2, "s3");
                pause.await();
                assertThat(router.column(upsert)).isEmpty();
                router.execute("DELETE FROM users WHERE email = 'reused'");
                // The copy of the deleted row must not pass for a conflict.
                assertThat(router.column(upsert)).containsExactly("reused");
                router.execute("DELETE FROM users WHERE email = 'reused'");
            }
            AtomicBoolean done = new AtomicBoolean();
            Future<Integer> writes = threads.submit(() -> write(moves.cluster.router(1), done));
            try {
                moves.finish(ofTable);
                moves.finish(moves.start(entries, Moves.OF_S2, "s1"));
            } finally {
                done.set(true);
            }

            assertThat(router.value("SELECT count(*) FROM users")).isEqualTo("" + (200 + writes.get()));
            assertThat(router.column(upsert)).containsExactly("reused");
            for (String index : List.of("users_pkey", "users_email_key")) {
                String check = router.value("SELECT drover.index_check_query('" + index + "')");
                assertThat(router.rows(Objects.requireNonNull(check))).as(index).isEmpty();
            }
            moves.assertNothingIsLeft();
        }
    }

    /** Returns how many rows it has added. */
    private static int write(Endpoint router, AtomicBoolean done) throws SQLException, InterruptedException {
        int n = 0;
        try (Connection client = router.connect()) {
            while (!done.get()) {
                n++;
                String values = "INSERT INTO users (tenant, email) VALUES (" + n % 50 + ", 'new" + n + "')";
                Sql.execute(client, values, "UPDATE users SET email = 'old" + n + "' WHERE email = 'new" + n + "'");
                assertThat(Sql.column(client, values.replace("new", "old") + " ON CONFLICT DO NOTHING RETURNING 1"))
                        .isEmpty();
                Thread.sleep(5);
            }
        }
        return n;
    }
}
