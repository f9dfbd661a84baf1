package dev.drover.acceptance.ownership;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Three shards, two routers, and 100 accounts of 100 each. Every test moves keys of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class Accounts {
    static final int SHARDS = 3;

    TestCluster cluster;
    Endpoint router;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(SHARDS, 2);
        router = cluster.router();
        router.execute(
                "CREATE TABLE plans (plan int PRIMARY KEY, label text)",
                "CREATE TABLE accounts (k bigint PRIMARY KEY, balance int NOT NULL)",
                "CREATE TABLE notes (k bigint, n int, body text, plan int, fallback int)",
                "SELECT create_reference_table('plans'), create_distributed_table('accounts', 'k'),"
                        + " create_distributed_table('notes', 'k')",
                "ALTER TABLE notes ADD FOREIGN KEY (plan) REFERENCES plans ON DELETE CASCADE,"
                        + " ADD FOREIGN KEY (fallback) REFERENCES plans DEFERRABLE, ALTER body SET STORAGE EXTERNAL",
                "INSERT INTO accounts SELECT k, 100 FROM generate_series(1, 100) k");
    }

    @AfterAll
    void stop() throws Exception {
        cluster.close();
    }

    HandMove move(long key) throws Exception {
        return HandMove.start(cluster, "accounts", key, SHARDS);
    }

    /** A key from this one on whose slot that shard owns. */
    long keyOn(int shard, long from) throws SQLException {
        return Long.parseLong(Objects.requireNonNull(cluster.shard(0)
                .value(
                        "SELECT min(k) FROM generate_series(%s, %s + 99) k, drover.locate('accounts', k) WHERE shard = 's%s'"
                                .formatted(from, from, shard + 1))));
    }

    static String credit(long key) {
        return "UPDATE accounts SET balance = balance + 1 WHERE k = " + key;
    }

    static String balance(long key) {
        return "SELECT balance FROM accounts WHERE k = " + key;
    }

    static Connection begin(Endpoint endpoint, String isolation, String... statements) throws SQLException {
        Connection connection = endpoint.connect();
        Sql.execute(connection, "BEGIN ISOLATION LEVEL " + isolation);
        Sql.execute(connection, statements);
        return connection;
    }

    static SQLException fails(String code, Callable<?> work) {
        SQLException error = catchThrowableOfType(SQLException.class, work::call);
        assertThat((Throwable) error).as("an error %s", code).isNotNull();
        assertThat(error.getSQLState()).as("%s", error).isEqualTo(code);
        return error;
    }

    static SQLException fails(String code, Connection connection, String sql) {
        return fails(code, () -> run(connection, sql));
    }

    static SQLException fails(String code, Endpoint endpoint, String sql) throws SQLException {
        try (Connection connection = endpoint.connect()) {
            return fails(code, connection, sql);
        }
    }

    static boolean run(Connection connection, String... statements) throws SQLException {
        Sql.execute(connection, statements);
        return true;
    }

    static <T> Future<T> meanwhile(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        Thread.startVirtualThread(task);
        return task;
    }

    static void awaitAtGate(Endpoint shard, int count) throws Exception {
        Await.until(
                () -> shard.value(
                        "SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%pass_gate%' AND wait_event = 'PgSleep'"),
                String.valueOf(count));
    }
}
