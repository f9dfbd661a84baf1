package dev.drover.acceptance.commit;

import static java.util.function.Predicate.not;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Clients;
import dev.drover.acceptance.harness.Clients.Door;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import org.postgresql.util.PSQLException;

/** Clients of several routers who move money between accounts, and others who add it up. */
public final class Bank implements AutoCloseable {
    /** The accounts up to this one are in use; those above are left to a test's own transfers. */
    static final int BUSY_ACCOUNTS = 24;

    private static final int ACCOUNTS = 48;
    private static final long TOTAL = 100L * ACCOUNTS;
    private static final AtomicInteger TRANSFERS = new AtomicInteger();

    final Set<String> errors = ConcurrentHashMap.newKeySet();

    private final List<Door> routers;
    private final Clients clients;
    private final Set<String> acknowledged = ConcurrentHashMap.newKeySet();
    private final Set<String> refused = ConcurrentHashMap.newKeySet();
    private final Set<Long> totalsSeen = ConcurrentHashMap.newKeySet();
    private final AtomicInteger reads = new AtomicInteger();

    /** Opens for business, at full speed. {@code routers} says where router 0 and router 1 are at the moment. */
    Bank(IntFunction<Endpoint> routers) {
        this.routers =
                List.of(() -> routers.apply(0).connect(), () -> routers.apply(1).connect());
        this.clients = new Clients(0, Duration.ZERO, failure -> errors.add(failure.toString()));
        open();
    }

    public Bank(List<Door> routers, Clients clients) {
        this.routers = routers;
        this.clients = clients;
        open();
    }

    private void open() {
        for (Door router : routers) {
            for (int i = 0; i < 2; i++) {
                clients.repeat(router, (connection, random) -> {
                    int from = random.nextInt(1, BUSY_ACCOUNTS);
                    transfer(connection, nextId(), from, random.nextInt(from + 1, BUSY_ACCOUNTS + 1), "");
                });
            }
            clients.repeat(router, (connection, random) -> addUp(connection, "SELECT sum(balance) FROM account"));
        }
        clients.repeat(routers.getFirst(), (connection, random) -> addUp(connection, "SELECT balance FROM account"));
        clients.repeat(routers.getLast(), (connection, random) -> {
            Sql.execute(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ");
            addUp(
                    connection,
                    "SELECT balance FROM account WHERE id = 1",
                    "SELECT balance FROM account WHERE id = 2",
                    "SELECT sum(balance) FROM account WHERE id > 2");
            Sql.execute(connection, "COMMIT");
        });
    }

    public static void createTables(Endpoint router) throws SQLException {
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

    /** Starts one transfer whose statements carry the comment. Its failure is in the books, and not in the future. */
    Future<?> startTransfer(int router, int id, int from, int to, String comment) {
        return CompletableFuture.runAsync(
                () -> {
                    try (Connection connection = routers.get(router).open()) {
                        transfer(connection, id, from, to, comment);
                    } catch (SQLException e) {
                        errors.add(e.toString());
                    }
                },
                Thread::startVirtualThread);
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
        assertThat(total).as("torn read: the total of %s", List.of(queries)).isEqualTo(TOTAL);
        reads.incrementAndGet();
    }

    void awaitMoreBusiness(int count) throws Exception {
        int transfers = acknowledged.size() + count;
        int sums = reads.get() + count;
        Await.until(() -> acknowledged.size() >= transfers && reads.get() >= sums, true);
    }

    /** No read was torn, nothing stays prepared, and each balance is what the recorded transfers make it. */
    void closeTheBooks(List<Endpoint> shards, Endpoint router) throws Exception {
        clients.finish();
        for (Endpoint shard : shards) {
            Await.until(() -> shard.column("SELECT gid FROM pg_prepared_xacts"), List.of());
        }
        assertThat(totalsSeen).containsExactly(TOTAL);
        audit(router);
    }

    /** For when the clients have finished and no commit is in doubt. */
    public void audit(Endpoint router) throws SQLException {
        Set<String> recorded = Set.copyOf(router.column("SELECT id FROM transfer"));
        assertThat(acknowledged.stream().filter(not(recorded::contains)))
                .as("lost write: acknowledged transfers")
                .isEmpty();
        assertThat(refused.stream().filter(recorded::contains))
                .as("refused transfers that were made")
                .isEmpty();
        assertThat(router.column("""
                SELECT id FROM account a
                WHERE balance <> 100 + (SELECT coalesce(sum(amount), 0) FROM transfer WHERE payee = a.id)
                                     - (SELECT coalesce(sum(amount), 0) FROM transfer WHERE payer = a.id)"""))
                .as("accounts whose transfers don't add up")
                .isEmpty();
    }

    @Override
    public String toString() {
        return acknowledged.size() + " transfers, " + refused.size() + " refused, " + reads + " sums";
    }

    @Override
    public void close() {
        clients.close();
    }
}
