package dev.drover.acceptance.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Transactions that meet, on three shards and through two routers. */
class ConcurrencyTest {
    private static final int SHARDS = 3;
    private static final String DONE = "done";

    private static TestCluster cluster;
    /** A key on each shard. */
    private static List<String> keys;

    private final ExecutorService clients = Executors.newCachedThreadPool();

    private interface Client {
        void run(Connection connection) throws Exception;
    }

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(SHARDS, 2);
        Bank.createTables(cluster.router());
        cluster.router()
                .execute(
                        "CREATE TABLE item (k int, name text, n int DEFAULT 0, PRIMARY KEY (k, name))",
                        "SELECT create_distributed_table('item', 'k', colocate_with => 'account')");
        keys = new ArrayList<>();
        for (int i = 0; i < SHARDS; i++) {
            keys.add(cluster.shard(i).value("SELECT min(id) FROM account"));
        }
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @BeforeEach
    void stock() throws SQLException {
        cluster.router().execute("DELETE FROM item", insertOnEveryShard("old"));
    }

    @AfterEach
    void stopClients() {
        clients.shutdownNow();
    }

    private static String insertOnEveryShard(String name) {
        return "INSERT INTO item SELECT unnest(ARRAY" + keys + "), '" + name + "'";
    }

    private static String increment(int shard) {
        return "UPDATE item SET n = n + 1 WHERE k = " + keys.get(shard);
    }

    /** Ends with {@link #DONE}, or the SQLSTATE of its error. */
    private Future<String> start(Endpoint router, Client client) {
        return clients.submit(() -> {
            try (Connection connection = router.connect()) {
                client.run(connection);
                return DONE;
            } catch (SQLException e) {
                return e.getSQLState();
            }
        });
    }

    private static List<String> outcomes(List<Future<String>> started) throws Exception {
        List<String> outcomes = new ArrayList<>();
        for (Future<String> each : started) {
            outcomes.add(each.get());
        }
        return outcomes;
    }

    private static void awaitWaiters(int shard, int count) throws Exception {
        Await.until(() -> cluster.shard(shard).value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "" + count);
    }

    @Test
    void noReaderSeesHalfATransfer() throws Exception {
        try (Bank bank = new Bank(cluster::router)) {
            bank.awaitMoreBusiness(300);
            bank.closeTheBooks(
                    IntStream.range(0, SHARDS).mapToObj(cluster::shard).toList(), cluster.router());
            assertThat(bank.errors).isEmpty();
        }
    }

    /** The write stops at a locked row on the first shard, and a commit on all shards passes meanwhile. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE item SET n = 9",
                "UPDATE item SET n = 9 FROM account WHERE id = k RETURNING k",
                "DELETE FROM item WHERE n >= 0",
                "WITH w AS (UPDATE item SET n = 9 RETURNING k) DELETE FROM account WHERE id IN (SELECT k FROM w) AND id < 0",
                "WITH w AS (UPDATE item SET n = 9) DELETE FROM account WHERE false",
                "MERGE INTO item USING account ON id = k WHEN MATCHED THEN UPDATE SET n = 9",
                "MERGE INTO item USING account a ON id = k WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND id < 0 THEN INSERT VALUES (id, '')",
                "INSERT INTO item SELECT k, name FROM item ON CONFLICT (k, name) DO UPDATE SET n = 9"
            })
    void aWriteActsOnNoHalfOfACommit(String write) throws Exception {
        try (Connection holder = cluster.router().connect()) {
            Sql.execute(holder, "BEGIN", increment(0));
            Future<String> writer = start(cluster.router(), connection -> Sql.execute(connection, write));
            awaitWaiters(0, 1);
            cluster.router(1).execute(insertOnEveryShard("new"));
            // The write holds no row on a later shard yet, so this is no deadlock.
            Sql.execute(holder, increment(2) + " AND name = 'old'", "COMMIT");
            assertThat(writer.get()).isEqualTo(DONE);
        }
        assertThat(cluster.router().column("SELECT name FROM item WHERE n < 9")).containsExactly("new", "new", "new");
    }

    @Test
    void writesOverAllShardsWaitForEachOtherWithoutDeadlock() throws Exception {
        List<Future<String>> writers = IntStream.range(0, 6)
                .mapToObj(i -> start(cluster.router(i % 2), connection -> {
                    for (int round = 0; round < 10; round++) {
                        Sql.execute(connection, "UPDATE item SET n = n + 1");
                        assertThat((Throwable) connection.getWarnings()).isNull();
                    }
                }))
                .toList();
        assertThat(outcomes(writers)).containsOnly(DONE);
        assertThat(cluster.router().column("SELECT n FROM item")).containsExactly("60", "60", "60");
    }

    @ParameterizedTest
    @ValueSource(strings = {"statement_timeout", "lock_timeout"})
    void aWriteThatTimesOutOnOneShardLeavesNothingOnOthers(String setting) throws Exception {
        try (Connection holder = cluster.router().connect();
                Connection writer = cluster.router().connect()) {
            Sql.execute(holder, "BEGIN", increment(1));
            Sql.execute(writer, "BEGIN", increment(2), "SAVEPOINT s");
            SQLException error = catchThrowableOfType(
                    SQLException.class,
                    () -> Sql.execute(writer, "SET LOCAL " + setting + " = 200; UPDATE item SET n = n + 10"));
            assertThat(error.getSQLState()).isEqualTo(setting.equals("lock_timeout") ? "55P03" : "57014");
            Sql.execute(writer, "ROLLBACK TO s", "COMMIT");
        }
        assertThat(cluster.router().value("SELECT sum(n) FROM item")).isEqualTo("1");
        for (int i = 0; i < SHARDS; i++) {
            Endpoint shard = cluster.shard(i);
            Await.until(
                    () -> shard.value(
                            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND classid > 65535"),
                    "0");
        }
    }

    @Test
    void fiftyBuyersRaceForTheLastMug() throws Exception {
        cluster.router()
                .execute(
                        "CREATE TABLE stock (product text PRIMARY KEY, left_over int CHECK (left_over >= 0))",
                        "CREATE TABLE purchase (customer int, product text)",
                        "SELECT create_distributed_table('stock', 'product'), create_distributed_table('purchase', 'customer')",
                        "INSERT INTO stock VALUES ('mug', 1)");
        CyclicBarrier allOrdered = new CyclicBarrier(50);
        List<Future<String>> buyers = IntStream.range(0, 50)
                .mapToObj(i -> start(cluster.router(i % 2), connection -> {
                    Sql.execute(connection, "BEGIN", "INSERT INTO purchase VALUES (" + i + ", 'mug')");
                    allOrdered.await();
                    Sql.execute(
                            connection, "UPDATE stock SET left_over = left_over - 1 WHERE product = 'mug'", "COMMIT");
                }))
                .toList();
        List<String> outcomes = outcomes(buyers);
        assertThat(outcomes).containsOnly(DONE, "23514").containsOnlyOnce(DONE);
        assertThat(cluster.router().column("SELECT customer FROM purchase"))
                .containsExactly("" + outcomes.indexOf(DONE));
        assertThat(cluster.router().value("SELECT left_over FROM stock")).isEqualTo("0");
    }

    /** Each shard's pool is full of transactions that then need the next shard. */
    @Test
    void transactionsThatHoldEachOthersConnectionsGetThrough() throws Exception {
        Endpoint home = cluster.shard(0);
        int poolSize = 4;
        RouterConfig config = RouterConfig.of(DatabaseUrl.parse(home.url()));
        try (Router small = Router.start(config.withThreads(1).withPool(poolSize, Duration.ofMinutes(1)))) {
            Endpoint router =
                    new Endpoint(small.listen(home.host(), 0).getPort(), home.database(), home.user(), home.password());
            List<Callable<String>> secondHalves = new ArrayList<>();
            for (int i = 0; i < SHARDS * poolSize; i++) {
                // The home shard last, as a new session asks it about its search path.
                int shard = SHARDS - 1 - i / poolSize;
                String insert = "INSERT INTO item VALUES (%s, '" + i + "')";
                // One key gets only a share of a pool.
                String ownKey = "SELECT id FROM account ORDER BY id LIMIT 1 OFFSET " + i % poolSize;
                Connection connection = router.connect(Map.of("preferQueryMode", "simple"));
                Sql.execute(
                        connection,
                        "BEGIN",
                        insert.formatted(cluster.shard(shard).value(ownKey)));
                secondHalves.add(() -> {
                    try (connection) {
                        Sql.execute(connection, insert.formatted(keys.get((shard + 1) % SHARDS)), "COMMIT");
                        return DONE;
                    }
                });
            }
            List<Future<String>> transactions = clients.invokeAll(secondHalves);
            assertThat(outcomes(transactions)).containsOnly(DONE);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CREATE INDEX ON item (n)",
                "TRUNCATE item",
                "BEGIN; LOCK item IN SHARE MODE; COMMIT",
                "ALTER TABLE item ALTER n SET DEFAULT 0"
            })
    @Tag("soak")
    void aTableLockWaitsForALongTransactionThatNeedsAnotherShard(String locking) throws Exception {
        try (Connection writer = cluster.router().connect()) {
            Sql.execute(writer, "BEGIN", increment(2));
            Future<String> locker = start(cluster.router(1), connection -> Sql.execute(connection, locking));
            // Its short tries are over.
            Await.until(
                    () -> cluster.shard(2)
                            .value(
                                    "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'relation' AND query !~ 'lock_timeout'"),
                    "1");
            Sql.execute(writer, increment(0), increment(1), "COMMIT");
            assertThat(locker.get()).isEqualTo(DONE);
        }
    }

    @Test
    void tableLocksGetThroughAStreamOfTransactionsAcrossShards() throws Exception {
        AtomicBoolean stop = new AtomicBoolean();
        List<Future<String>> writers = IntStream.range(0, 4)
                .mapToObj(i -> start(cluster.router(i % 2), connection -> {
                    String insert = "INSERT INTO item VALUES (%s, gen_random_uuid())";
                    while (!stop.get()) {
                        Sql.execute(
                                connection,
                                "BEGIN",
                                insert.formatted(keys.get(2 - i % 2)),
                                insert.formatted(keys.getFirst()),
                                "COMMIT");
                    }
                }))
                .toList();
        try {
            Await.until(() -> cluster.router().value("SELECT count(*) > 20 FROM item"), "t");
            cluster.router().execute("CREATE INDEX ON item (name)", "TRUNCATE item", "BEGIN", "LOCK item", "COMMIT");
        } finally {
            stop.set(true);
        }
        assertThat(outcomes(writers)).containsOnly(DONE);
    }

    @Test
    void alterTableLetsATransactionReachItsNextShard() throws Exception {
        try (Connection writer = cluster.router().connect()) {
            Sql.execute(writer, "BEGIN", increment(2));
            Future<String> altered = start(
                    cluster.router(1), connection -> Sql.execute(connection, "ALTER TABLE item ALTER n SET NOT NULL"));
            Await.until(
                    () -> cluster.shard(2)
                            .value("SELECT count(*) FROM pg_stat_activity WHERE wait_event IN ('PgSleep', 'relation')"),
                    "1");
            Sql.execute(writer, increment(0), "COMMIT");
            assertThat(altered.get()).isEqualTo(DONE);
        }
    }
}
