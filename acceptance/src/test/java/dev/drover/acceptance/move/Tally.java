package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Clients;
import dev.drover.acceptance.harness.Clients.Door;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/**
 * Clients that write, read by key and scan through each router, and one that tries to write to two shards at once.
 * An account's count is the number of its entries, and never less than what a writer was told.
 */
public final class Tally {
    public static final int ACCOUNTS = 60;
    private static final List<String> ALL_IDS =
            IntStream.rangeClosed(1, ACCOUNTS).mapToObj(Integer::toString).toList();

    private final AtomicLongArray acknowledged = new AtomicLongArray(ACCOUNTS + 1);

    public static void createTables(Endpoint router) throws SQLException {
        router.execute(
                "CREATE TABLE accounts (account bigint PRIMARY KEY, entries bigint NOT NULL DEFAULT 0, note text)",
                "SELECT create_distributed_table('accounts', 'account')",
                "CREATE TABLE entries (account bigint REFERENCES accounts, n bigint, PRIMARY KEY (account, n))",
                "SELECT create_distributed_table('entries', 'account')",
                "CREATE TABLE probes (account bigint, n uuid DEFAULT gen_random_uuid(), PRIMARY KEY (account, n))",
                "SELECT create_distributed_table('probes', 'account')",
                "INSERT INTO accounts SELECT generate_series(1, " + ACCOUNTS + ")");
    }

    public Tally(List<Door> routers, List<Door> shards, ToLongFunction<Random> probedKey, Clients clients) {
        for (Door router : routers) {
            clients.repeat(router, this::write);
            clients.repeat(router, this::readAndScan);
        }
        clients.repeatOnAll(shards, (connections, random) -> probe(connections, probedKey.applyAsLong(random)));
    }

    private void write(Connection router, Random random) throws SQLException {
        int account = 1 + random.nextInt(ACCOUNTS);
        Sql.execute(router, "BEGIN");
        long n = number(
                router, "UPDATE accounts SET entries = entries + 1 WHERE account = " + account + " RETURNING entries");
        Sql.execute(router, "INSERT INTO entries VALUES (" + account + ", " + n + ")", "COMMIT");
        acknowledged.accumulateAndGet(account, n, Math::max);
    }

    private void readAndScan(Connection router, Random random) throws SQLException {
        for (int i = 0; i < 3; i++) {
            int account = 1 + random.nextInt(ACCOUNTS);
            long least = acknowledged.get(account);
            assertThat(number(router, "SELECT entries FROM accounts WHERE account = " + account))
                    .as("lost write: account %d", account)
                    .isGreaterThanOrEqualTo(least);
        }
        scan(router);
    }

    public void scan(Connection router) throws SQLException {
        long[] least =
                IntStream.rangeClosed(0, ACCOUNTS).mapToLong(acknowledged::get).toArray();
        List<List<String>> rows = Sql.rows(router, """
                SELECT account, entries, (SELECT count(*) FROM entries e WHERE e.account = a.account)
                FROM accounts a ORDER BY account""");
        assertThat(rows.stream().map(List::getFirst)).isEqualTo(ALL_IDS);
        for (List<String> row : rows) {
            assertThat(row.get(2))
                    .as("torn read: entries of account %s", row.get(0))
                    .isEqualTo(row.get(1));
            assertThat(Long.parseLong(row.get(1)))
                    .as("lost write: account %s", row.get(0))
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
        assertThat(accepting)
                .as("two owners: shards that accept writes to key %d", key)
                .hasSizeLessThan(2);
    }

    private static long number(Connection connection, String query) throws SQLException {
        return Long.parseLong(Objects.requireNonNull(Sql.value(connection, query)));
    }
}
