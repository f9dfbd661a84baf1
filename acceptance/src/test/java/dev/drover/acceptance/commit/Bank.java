package dev.drover.acceptance.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import org.postgresql.util.PSQLException;

/** Clients of two routers who move money between accounts, and others who add it up. */
final class Bank implements AutoCloseable {
    /** The accounts up to this one are in use; those above are left to a test's own transfers. */
    static final int BUSY_ACCOUNTS = 24;

    private static final int ACCOUNTS = 48;
    private static final long TOTAL = 100L * ACCOUNTS;
    private static final long RECONNECT_MILLIS = 50;
    private static final AtomicInteger TRANSFERS = new AtomicInteger();

    final Set<String> errors = ConcurrentHashMap.newKeySet();

    private final IntFunction<Endpoint> routers;
    private final ExecutorService clients = Executors.newCachedThreadPool();
    private final List<Future<?>> running = new ArrayList<>();
    private final Set<String> acknowledged = ConcurrentHashMap.newKeySet();
    private final Set<String> refused = ConcurrentHashMap.newKeySet();
    private final Set<Long> totalsSeen = ConcurrentHashMap.newKeySet();
    private final AtomicInteger reads = new AtomicInteger();
    private volatile boolean stopping;

    private interface Work {
        void run(Connection connection) throws SQLException;
    }

    /** Opens for business. {@code routers} says where router 0 and router 1 are at the moment. */
    Bank(IntFunction<Endpoint> routers) {
        this.routers = routers;
        for (int i = 0; i < 4; i++) {
            Random random = new Random(i);
            repeat(i % 2, connection -> {
                int from = random.nextInt(1, BUSY_ACCOUNTS);
                transfer(connection, nextId(), from, random.nextInt(from + 1, BUSY_ACCOUNTS + 1), "");
            });
        }
        repeat(0, connection -> addUp(connection, "SELECT sum(balance) FROM account"));
        repeat(1, connection -> addUp(connection, "SELECT sum(balance) FROM account"));
        repeat(0, connection -> addUp(connection, "SELECT balance FROM account"));
        repeat(1, connection -> {
            Sql.execute(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ");
            addUp(
                    connection,
                    "SELECT balance FROM account WHERE id = 1",
                    "SELECT balance FROM account WHERE id = 2",
                    "SELECT sum(balance) FROM account WHERE id > 2");
            Sql.execute(connection, "COMMIT");
        });
    }

    static void createTables(Endpoint router) throws SQLException {
        router.execute(
                "CREATE TABLE account (id int PRIMARY KEY, balance bigint NOT NULL)",
                "CREATE TABLE transfer (id int, payer int, payee int, amount int)",
                "SELECT create_distributed_table('account', 'id')",
                "SELECT create_distributed_table('transfer', 'payer', colocate_with => 'account')",
                "INSERT INTO account SELECT n, 100 FROM generate_series(1, " + ACCOUNTS + ") AS n");
    }

    static int nextId() {
        return TRANSFERS.incrementAndGet();
    }

    static String add(int account, int amount) {
        return "UPDATE account SET balance = balance + " + amount + " WHERE id = " + account;
    }

    private void repeat(int router, Work work) {
        running.add(clients.submit(() -> {
            while (!stopping) {
                try (Connection connection = routers.apply(router).connect()) {
                    while (!stopping) {
                        work.run(connection);
                    }
                } catch (SQLException e) {
                    errors.add(e.getSQLState() + " " + e.getMessage());
                    Thread.sleep(RECONNECT_MILLIS);
                }
            }
            return router;
        }));
    }

    /** Starts one transfer whose statements carry the comment. Its failure is in the books, and not in the future. */
    Future<?> startTransfer(int router, int id, int from, int to, String comment) {
        return clients.submit(() -> {
            try (Connection connection = routers.apply(router).connect()) {
                transfer(connection, id, from, to, comment);
            } catch (SQLException e) {
                errors.add(e.getSQLState() + " " + e.getMessage());
            }
        });
    }

    private void transfer(Connection connection, int id, int from, int to, String comment) throws SQLException {
        int amount = 1 + id % 97;
        boolean committing = false;
        try {
            Sql.execute(connection, "BEGIN", add(from, -amount) + comment, add(to, amount) + comment);
            Sql.execute(connection, "INSERT INTO transfer VALUES (%s, %s, %s, %s)".formatted(id, from, to, amount));
            committing = true;
            Sql.execute(connection, "COMMIT");
            acknowledged.add(Integer.toString(id));
        } catch (PSQLException e) {
            boolean unknown = committing && (e.getServerErrorMessage() == null || "08007".equals(e.getSQLState()));
            if (!unknown) {
                refused.add(Integer.toString(id));
            }
            throw e;
        }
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

    void awaitMoreBusiness(int count) throws Exception {
        int transfers = acknowledged.size() + count;
        int sums = reads.get() + count;
        Await.until(() -> acknowledged.size() >= transfers && reads.get() >= sums, true);
    }

    /** No read was torn, nothing stays prepared, and each balance is what the recorded transfers make it. */
    void closeTheBooks(List<Endpoint> shards, Endpoint router) throws Exception {
        stopping = true;
        for (Future<?> client : running) {
            client.get();
        }
        for (Endpoint shard : shards) {
            Await.until(() -> shard.column("SELECT gid FROM pg_prepared_xacts"), List.of());
        }
        assertThat(totalsSeen).containsExactly(TOTAL);
        assertThat(router.column("""
                SELECT id FROM account a
                WHERE balance <> 100 + (SELECT coalesce(sum(amount), 0) FROM transfer WHERE payee = a.id)
                                     - (SELECT coalesce(sum(amount), 0) FROM transfer WHERE payer = a.id)""")).isEmpty();
        Set<String> recorded = Set.copyOf(router.column("SELECT id FROM transfer"));
        assertThat(acknowledged).allMatch(recorded::contains);
        assertThat(refused).noneMatch(recorded::contains);
    }

    @Override
    public String toString() {
        return acknowledged.size() + " transfers, " + refused.size() + " refused, " + reads + " sums";
    }

    @Override
    public void close() {
        stopping = true;
        clients.shutdownNow();
    }
}
