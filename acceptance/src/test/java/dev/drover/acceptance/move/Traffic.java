package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/**
 * Clients that write, read by key and scan through each router, and one that tries to write to two shards at once.
 * An account's count is the number of its entries, and never less than what a writer was told.
 */
final class Traffic implements AutoCloseable {
    static final int ACCOUNTS = 60;
    private static final int THINK_MILLIS = 15;
    private static final List<String> ALL_IDS =
            IntStream.rangeClosed(1, ACCOUNTS).mapToObj(Integer::toString).toList();

    private final AtomicLongArray acknowledged = new AtomicLongArray(ACCOUNTS + 1);
    private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
    private final List<Thread> clients = new ArrayList<>();
    private final List<AtomicLong> rounds = new ArrayList<>();
    private final Moves moves;
    private volatile boolean outage;
    private volatile boolean closed;

    @FunctionalInterface
    private interface Round {
        void run(List<Connection> connections, Random random) throws SQLException;
    }

    static void createTables(Endpoint router) throws SQLException {
        router.execute(
                "CREATE TABLE accounts (account bigint PRIMARY KEY, entries bigint NOT NULL DEFAULT 0, note text)",
                "SELECT create_distributed_table('accounts', 'account')",
                "CREATE TABLE entries (account bigint REFERENCES accounts, n bigint, PRIMARY KEY (account, n))",
                "SELECT create_distributed_table('entries', 'account')",
                "CREATE TABLE probes (account bigint, n uuid DEFAULT gen_random_uuid(), PRIMARY KEY (account, n))",
                "SELECT create_distributed_table('probes', 'account')",
                "INSERT INTO accounts SELECT generate_series(1, " + ACCOUNTS + ")");
    }

    /** @param probedKey one that is going to move */
    Traffic(Moves moves, List<Endpoint> routers, long probedKey) {
        this.moves = moves;
        for (Endpoint router : routers) {
            start(List.of(router), this::write);
            start(List.of(router), this::readAndScan);
        }
        start(
                IntStream.range(0, Moves.SHARDS).mapToObj(moves.cluster::shard).toList(),
                (shards, random) -> probe(shards, probedKey));
    }

    /** A server is about to go away, so clients may lose their connections until {@link #endOutage}. */
    void beginOutage() {
        outage = true;
    }

    void endOutage() throws Exception {
        awaitRounds();
        outage = false;
    }

    /** Returns when each client has done some more work without an error. */
    void awaitRounds() throws Exception {
        for (AtomicLong done : rounds) {
            long wanted = done.get() + 3;
            Await.until(() -> done.get() >= wanted || !failures.isEmpty(), true);
        }
    }

    @Override
    public void close() throws InterruptedException, SQLException {
        closed = true;
        for (Thread client : clients) {
            client.join();
        }
        if (!failures.isEmpty()) {
            throw new AssertionError(failures.size() + " clients failed", failures.peek());
        }
        try (Connection connection = moves.router().connect()) {
            scan(connection);
        }
    }

    private void start(List<Endpoint> servers, Round round) {
        AtomicLong done = new AtomicLong();
        Random random = new Random(rounds.size());
        rounds.add(done);
        clients.add(Thread.startVirtualThread(() -> {
            try {
                while (!closed) {
                    session(servers, round, random, done);
                }
            } catch (SQLException | InterruptedException | RuntimeException | AssertionError e) {
                failures.add(e);
            }
        }));
    }

    private void session(List<Endpoint> servers, Round round, Random random, AtomicLong done)
            throws SQLException, InterruptedException {
        List<Connection> connections = new ArrayList<>();
        try {
            for (Endpoint server : servers) {
                connections.add(server.connect());
            }
            while (!closed) {
                round.run(connections, random);
                done.incrementAndGet();
                Thread.sleep(random.nextInt(2 * THINK_MILLIS));
            }
        } catch (SQLException e) {
            if (!outage || !String.valueOf(e.getSQLState()).matches("08...|57P0.")) {
                throw e;
            }
            Thread.sleep(5 * THINK_MILLIS);
        } finally {
            for (Connection connection : connections) {
                connection.close();
            }
        }
    }

    private void write(List<Connection> routers, Random random) throws SQLException {
        Connection router = routers.getFirst();
        int account = 1 + random.nextInt(ACCOUNTS);
        Sql.execute(router, "BEGIN");
        long n = number(
                router, "UPDATE accounts SET entries = entries + 1 WHERE account = " + account + " RETURNING entries");
        Sql.execute(router, "INSERT INTO entries VALUES (" + account + ", " + n + ")", "COMMIT");
        acknowledged.accumulateAndGet(account, n, Math::max);
    }

    private void readAndScan(List<Connection> routers, Random random) throws SQLException {
        for (int i = 0; i < 3; i++) {
            int account = 1 + random.nextInt(ACCOUNTS);
            long least = acknowledged.get(account);
            assertThat(number(routers.getFirst(), "SELECT entries FROM accounts WHERE account = " + account))
                    .as("account %d", account)
                    .isGreaterThanOrEqualTo(least);
        }
        scan(routers.getFirst());
    }

    private void scan(Connection router) throws SQLException {
        long[] least =
                IntStream.rangeClosed(0, ACCOUNTS).mapToLong(acknowledged::get).toArray();
        List<List<String>> rows = Sql.rows(router, """
                SELECT account, entries, (SELECT count(*) FROM entries e WHERE e.account = a.account)
                FROM accounts a ORDER BY account""");
        assertThat(rows.stream().map(List::getFirst)).isEqualTo(ALL_IDS);
        for (List<String> row : rows) {
            assertThat(row.get(2)).as("entries of account %s", row.get(0)).isEqualTo(row.get(1));
            assertThat(Long.parseLong(row.get(1)))
                    .as("account %s", row.get(0))
                    .isGreaterThanOrEqualTo(least[Integer.parseInt(row.get(0))]);
        }
    }

    /** A shard can't give a slot up while it has accepted a write that is still open. */
    private static void probe(List<Connection> shards, long key) throws SQLException {
        List<Connection> accepting = new ArrayList<>();
        for (Connection shard : shards) {
            try {
                Sql.execute(shard, "BEGIN; INSERT INTO probes VALUES (" + key + ")");
                accepting.add(shard);
            } catch (SQLException e) {
                if (!"DR001".equals(e.getSQLState())) {
                    throw e;
                }
                Sql.execute(shard, "ROLLBACK");
            }
        }
        for (Connection shard : accepting) {
            Sql.execute(shard, "ROLLBACK");
        }
        assertThat(accepting).as("shards that accept writes to key %d", key).hasSizeLessThan(2);
    }

    private static long number(Connection connection, String query) throws SQLException {
        return Long.parseLong(Objects.requireNonNull(Sql.value(connection, query)));
    }
}
