package dev.drover.acceptance.commit;

import static dev.drover.acceptance.commit.Ledger.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Money moves between accounts on three shards, through two routers, while readers add it up. */
class BankTest {
    private static final int SHARDS = 3;
    private static final int ACCOUNTS = 24;
    private static final long TOTAL = 100L * ACCOUNTS;
    private static final AtomicInteger TRANSFERS = new AtomicInteger();

    private static TestCluster cluster;

    private final ExecutorService clients = Executors.newCachedThreadPool();
    private final List<Future<?>> running = new ArrayList<>();
    private final Set<String> acknowledged = ConcurrentHashMap.newKeySet();
    private final Set<String> refused = ConcurrentHashMap.newKeySet();
    private final Set<String> errors = ConcurrentHashMap.newKeySet();
    private final Set<Long> totalsSeen = ConcurrentHashMap.newKeySet();
    private final AtomicInteger reads = new AtomicInteger();
    private volatile boolean stopping;

    private interface Work {
        void run(Connection connection) throws SQLException;
    }

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(SHARDS, 2);
        cluster.router()
                .execute(
                        "CREATE TABLE account (id int PRIMARY KEY, balance bigint NOT NULL)",
                        "CREATE TABLE transfer (id int PRIMARY KEY)",
                        "SELECT create_distributed_table('account', 'id')",
                        "SELECT create_distributed_table('transfer', 'id')",
                        "INSERT INTO account SELECT n, 100 FROM generate_series(1, " + ACCOUNTS + ") AS n");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @AfterEach
    void stopClients() {
        stopping = true;
        clients.shutdownNow();
    }

    private void openForBusiness() {
        for (int i = 0; i < 4; i++) {
            Random random = new Random(i);
            repeat(cluster.router(i % 2), connection -> transfer(connection, random));
        }
        repeat(cluster.router(0), connection -> addUp(connection, "SELECT sum(balance) FROM account"));
        repeat(cluster.router(1), connection -> addUp(connection, "SELECT sum(balance) FROM account"));
        repeat(cluster.router(0), connection -> addUp(connection, "SELECT balance FROM account"));
        repeat(cluster.router(1), connection -> {
            Sql.execute(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ");
            addUp(
                    connection,
                    "SELECT balance FROM account WHERE id = 1",
                    "SELECT balance FROM account WHERE id = 2",
                    "SELECT sum(balance) FROM account WHERE id > 2");
            Sql.execute(connection, "COMMIT");
        });
    }

    private void repeat(Endpoint router, Work work) {
        Callable<Endpoint> client = () -> {
            while (!stopping) {
                try (Connection connection = router.connect()) {
                    while (!stopping) {
                        work.run(connection);
                    }
                } catch (SQLException e) {
                    errors.add(e.getSQLState() + " " + e.getMessage());
                }
            }
            return router;
        };
        running.add(clients.submit(client));
    }

    private void transfer(Connection connection, Random random) throws SQLException {
        int from = random.nextInt(1, ACCOUNTS);
        int to = random.nextInt(from + 1, ACCOUNTS + 1);
        int amount = random.nextInt(1, 1000);
        String id = Integer.toString(TRANSFERS.incrementAndGet());
        try {
            Sql.execute(connection, "BEGIN", add(from, -amount), add(to, amount));
            Sql.execute(connection, "INSERT INTO transfer VALUES (" + id + ")", "COMMIT");
            acknowledged.add(id);
        } catch (SQLException e) {
            if (!e.getSQLState().equals("08007")) {
                refused.add(id);
            }
            throw e;
        }
    }

    private static String add(int account, int amount) {
        return "UPDATE account SET balance = balance + " + amount + " WHERE id = " + account;
    }

    private void addUp(Connection connection, String... queries) throws SQLException {
        long total = 0;
        for (String query : queries) {
            total += Sql.column(connection, query).stream()
                    .mapToLong(Long::parseLong)
                    .sum();
        }
        totalsSeen.add(total);
        reads.incrementAndGet();
    }

    private void awaitMoreBusiness(int count) throws Exception {
        int transfers = acknowledged.size() + count;
        int sums = reads.get() + count;
        await(() -> acknowledged.size() >= transfers && reads.get() >= sums, true);
    }

    private void closeTheBooks() throws Exception {
        stopping = true;
        for (Future<?> client : running) {
            client.get();
        }
        for (int i = 0; i < SHARDS; i++) {
            Endpoint shard = cluster.shard(i);
            await(() -> shard.column("SELECT gid FROM pg_prepared_xacts"), List.of());
        }
        assertThat(totalsSeen).containsExactly(TOTAL);
        assertThat(cluster.router().value("SELECT sum(balance) FROM account")).isEqualTo(Long.toString(TOTAL));
        assertThat(cluster.router().column("SELECT id FROM transfer"))
                .containsAll(acknowledged)
                .noneMatch(refused::contains);
    }

    @Test
    void noReaderSeesHalfATransfer() throws Exception {
        openForBusiness();
        awaitMoreBusiness(400);
        closeTheBooks();
        assertThat(errors).isEmpty();
    }

    @Test
    void noMoneyIsLostWhenShardsAreKilled() throws Exception {
        openForBusiness();
        for (int victim : List.of(1, 0)) {
            awaitMoreBusiness(50);
            cluster.server(victim).kill();
            cluster.server(victim).start();
        }
        awaitMoreBusiness(50);
        closeTheBooks();
    }

    @Test
    void aDeadlockAcrossRoutersFailsTheYoungerTransaction() throws Exception {
        int first = Integer.parseInt(cluster.shard(0).value("SELECT min(id) FROM account"));
        int second = Integer.parseInt(cluster.shard(1).value("SELECT min(id) FROM account"));
        try (Connection older = cluster.router(0).connect();
                Connection younger = cluster.router(1).connect()) {
            Sql.execute(older, "BEGIN", add(first, 5), "SELECT pg_sleep(0.002)");
            Sql.execute(younger, "BEGIN", add(second, 7));
            Future<?> survivor = clients.submit(() -> {
                Sql.execute(older, add(second, -5), "COMMIT");
                return older;
            });
            SQLException error = catchThrowableOfType(SQLException.class, () -> Sql.execute(younger, add(first, -7)));
            assertThat(error.getSQLState()).isEqualTo("40P01");
            // As in PostgreSQL, the victim's locks go with the error, before its client rolls back.
            survivor.get();
        }
        assertThat(cluster.router().value("SELECT sum(balance) FROM account")).isEqualTo(Long.toString(TOTAL));
    }
}
