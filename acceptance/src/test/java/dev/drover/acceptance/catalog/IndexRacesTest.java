package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Global indexes stay true while several clients write at once, and while they are being built. */
class IndexRacesTest extends WithGlobalIndexes {
    @Test
    void fiftySignUpsRaceForOneEmailAndOneWins() throws Exception {
        distributed("racers", USERS, "tenant");
        CyclicBarrier start = new CyclicBarrier(50);

        List<String> outcomes = inParallel(50, tenant -> () -> {
            try (Connection connection = cluster.router(tenant % 2).connect()) {
                start.await();
                return codeOf(connection, "INSERT INTO racers (tenant, email) VALUES (" + tenant + ", 'ann@x')");
            }
        });

        assertThat(outcomes).containsOnly("", "23505").containsOnlyOnce("");
        assertThat(router.value("SELECT count(*) FROM racers")).isEqualTo("1");
        assertThat(inParallel(
                        12,
                        tenant -> () -> router.value(
                                        "INSERT INTO racers (tenant, email, n) VALUES (" + tenant
                                                + ", 'bob@x', 1) ON CONFLICT (email) DO UPDATE SET n = racers.n + 1 RETURNING n")
                                + ""))
                .containsExactlyInAnyOrderElementsOf(
                        IntStream.rangeClosed(1, 12).mapToObj(String::valueOf).toList());
        assertIndexesMatch("racers", 2);
    }

    @Test
    void indexesMatchTheirTableAfterRandomConcurrentWrites() throws Exception {
        distributed("churn", USERS, "tenant");
        long seed = Long.getLong("drover.seed", 4);
        int transactions = Integer.getInteger("drover.transactions", 30);

        List<String> codes = inParallel(4, client -> () -> {
            Random random = new Random(seed * 31 + client);
            StringBuilder seen = new StringBuilder();
            try (Connection connection = cluster.router(client % 2).connect()) {
                Sql.execute(connection, "SET lock_timeout = '200ms'");
                for (int i = 0; i < transactions; i++) {
                    seen.append(randomTransaction(connection, random));
                }
            }
            return seen.toString();
        });

        assertThat(String.join("", codes)).as("seed %d", seed).matches("(23505|40001|40P01|55P03)+");
        assertThat(router.column("SELECT email FROM churn")).isNotEmpty().doesNotHaveDuplicates();
        assertIndexesMatch("churn", 2);
    }

    private static String randomTransaction(Connection connection, Random random) throws SQLException {
        if (random.nextBoolean()) {
            return codeOf(connection, randomWrite(random));
        }
        Sql.execute(connection, random.nextInt(4) == 0 ? "BEGIN ISOLATION LEVEL REPEATABLE READ" : "BEGIN");
        StringBuilder codes = new StringBuilder();
        for (int i = 0; i < 3; i++) {
            Sql.execute(connection, "SAVEPOINT s");
            String code = codeOf(connection, randomWrite(random));
            codes.append(code);
            if (!code.isEmpty() || random.nextInt(5) == 0) {
                Sql.execute(connection, "ROLLBACK TO s");
            }
        }
        return codes + codeOf(connection, random.nextInt(5) == 0 ? "ROLLBACK" : "COMMIT");
    }

    private static String randomWrite(Random random) {
        int tenant = random.nextInt(8);
        String email = "'e" + random.nextInt(12) + "'";
        String other = "'e" + random.nextInt(12) + "'";
        String insert = "INSERT INTO churn (tenant, email) VALUES (" + tenant + ", " + email + ")";
        return switch (random.nextInt(8)) {
            case 0, 1 -> insert;
            case 2 -> insert + ", (" + (tenant + 1) + ", " + other + ") ON CONFLICT DO NOTHING";
            case 3 -> insert + " ON CONFLICT (email) DO UPDATE SET email = " + other;
            case 4 -> "UPDATE churn SET email = " + other + " WHERE email = " + email;
            case 5 -> "UPDATE churn SET tenant = " + tenant + " WHERE email = " + email;
            case 6 -> "DELETE FROM churn WHERE email = " + email;
            default -> "UPDATE churn SET id = DEFAULT WHERE tenant = " + tenant;
        };
    }

    @Test
    void upsertsOfSeveralRowsLoseNoUpdate() throws Exception {
        distributed("counters", "tenant int NOT NULL, name text UNIQUE, n int", "tenant");
        try (ExecutorService clients = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<?>> done = new ArrayList<>();
            for (int shard = 0; shard < 3; shard++) {
                String sql = "INSERT INTO counters SELECT " + tenantOn("counters", shard) + ", unnest(?::text[]), ?"
                        + " ON CONFLICT (name) DO UPDATE SET n = counters.n + excluded.n * ?";
                done.add(clients.submit(() -> upsertThrice(sql)));
            }
            for (Future<?> client : done) {
                client.get();
            }
        }
        assertThat(router.column("SELECT n FROM counters")).containsExactly("9", "9", "9", "9");
    }

    private boolean upsertThrice(String sql) throws SQLException {
        try (Connection connection = router.connect();
                PreparedStatement upsert = connection.prepareStatement(sql)) {
            upsert.setString(1, "{a,b,c," + "d".repeat(5000) + "}");
            upsert.setInt(2, 1);
            upsert.setInt(3, 1);
            for (int done = 0; done < 3; ) {
                try {
                    assertThat(upsert.executeUpdate()).isEqualTo(4);
                    done++;
                } catch (SQLException e) {
                    assertThat(e.getSQLState()).as("%s", e).isEqualTo("40P01");
                }
            }
        }
        return true;
    }

    @Test
    void aBatchGoesOnWithItsFirstTableWhileAnIndexWaitsForThat() throws Exception {
        distributed("batched", "tenant int, code int", "tenant");
        Endpoint home = cluster.shard(0);
        String insert = "INSERT INTO batched VALUES (" + tenantOn("batched", 0) + ", %d); ";
        String waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Connection gate = home.connect()) {
            Sql.execute(gate, "SELECT pg_advisory_lock(7)");
            Future<?> batch = threads.submit(() -> {
                router.execute(insert.formatted(1) + "SELECT pg_advisory_xact_lock(7), set_config('a.b', 'c', true); "
                        + insert.formatted(2));
                return null;
            });
            Await.until(() -> home.value(waiting), "1");
            Future<?> index = threads.submit(() -> {
                router.execute("CREATE UNIQUE INDEX ON batched (code)");
                return null;
            });
            Await.until(() -> home.value(waiting), "2");
            Sql.execute(gate, "SELECT pg_advisory_unlock(7)");
            batch.get();
            index.get();
        }
        assertThat(router.column("SELECT code FROM batched ORDER BY 1")).containsExactly("1", "2");
    }

    /** A prepared statement keeps the guard that it knows until it takes a new lock, and no move of entries waits for it. */
    @ParameterizedTest
    @CsvSource({"routed, ''", "direct, 0A000"})
    void aTransactionThatIsOlderThanAMoveOfEntriesLeavesNoneOnTheOldOwner(String table, String code) throws Exception {
        distributed(table, "tenant int, email text UNIQUE", "tenant");
        router.execute("INSERT INTO " + table + " SELECT " + tenantOn(table, 1) + ", generate_series(1, 20)");
        String entries = entriesOf(table + "_email_key");
        List<String> entry =
                cluster.shard(1).rows("SELECT locator, v1 FROM " + entries).getFirst();
        router.execute("DELETE FROM " + table + " WHERE email <> '" + entry.get(1) + "'");
        String update = "UPDATE " + table + " SET email = %s WHERE tenant = " + tenantOn(table, 1);

        try (Connection client = (code.isEmpty() ? router : cluster.shard(1)).connect(Map.of("prepareThreshold", "1"));
                PreparedStatement setEmail = client.prepareStatement(update.formatted("?"))) {
            for (String email : Arrays.asList(null, entry.get(1), null)) {
                setEmail.setString(1, email);
                setEmail.execute();
            }
            Sql.execute(client, "BEGIN");
            setEmail.execute();
            HandMove move = HandMove.start(cluster, entries, Long.parseLong(entry.get(0)), SHARDS)
                    .arm()
                    .cutOver()
                    .settle();
            setEmail.setString(1, entry.get(1));
            setEmail.execute();
            assertThat(codeOf(client, "COMMIT")).isEqualTo(code);
            move.end();
        }
        router.execute(update.formatted(entry.get(1)));
        fails(router, "23505", "INSERT INTO " + table + " VALUES (" + tenantOn(table, 0) + ", " + entry.get(1) + ")");
        assertIndexesMatch(table, 1);
        fails(cluster.shard(1), "DR001", "INSERT INTO " + entries + " VALUES (" + entry.get(0) + ", 1, 'stray')");
    }

    @Test
    void anIndexIsAddedToATableInUse() throws Exception {
        distributed("busy", "tenant int, code int, other int", "tenant");
        router.execute("INSERT INTO busy SELECT n, n FROM generate_series(1, 2500) n");
        router.execute("UPDATE busy SET other = -1 WHERE tenant IN (" + tenantOn("busy", 0) + ", " + tenantOn("busy", 1)
                + ")");

        whileWriting(
                cluster.router(1),
                "busy",
                "tenant",
                () -> router.execute("CREATE UNIQUE INDEX CONCURRENTLY busy_code ON busy (code)"));
        assertIndexesMatch("busy", 1);

        assertThat(fails(router, "23505", "CREATE UNIQUE INDEX CONCURRENTLY busy_other ON busy (other)")
                        .getMessage())
                .contains("Key (other)=(-1) is duplicated.");
        router.execute("REINDEX INDEX CONCURRENTLY busy_code", "INSERT INTO busy VALUES (1, 0)");
        fails(router, "23505", "INSERT INTO busy VALUES (2, 0)");
        router.execute("DROP INDEX CONCURRENTLY busy_code");
        assertThat(onEachShard("SELECT (SELECT count(*) FROM pg_index WHERE indrelid = 'busy'::regclass)"
                        + " + (SELECT count(*) FROM drover.global_index WHERE relation = 'busy'::regclass)"))
                .containsOnly("0");
    }

    @Test
    void aKeyspaceOnTheHomeShardIsMadeReadyToSpreadWhileDirectClientsWrite() throws Exception {
        router.execute(
                "CREATE TABLE adopted (id bigserial PRIMARY KEY, org int NOT NULL, code int UNIQUE)",
                "CREATE TABLE adopted_lines (org int NOT NULL, head bigint REFERENCES adopted, n int UNIQUE DEFERRABLE)",
                "INSERT INTO adopted (org, code) SELECT n, n FROM generate_series(1, 2500) n",
                "SELECT create_distributed_table('adopted_lines', 'org')",
                "SELECT create_distributed_table('adopted', 'org')");
        Endpoint home = cluster.shard(0);
        String keyspace = home.value("SELECT keyspace_id FROM drover.tables WHERE table_name::text = 'adopted'");
        assertThat(home.column("SELECT hint FROM drover.unenforceable(" + keyspace + ")"))
                .containsExactly("Make it NOT DEFERRABLE, or add org to it.");
        router.execute("ALTER TABLE adopted_lines DROP n");
        String steps = "SELECT * FROM drover.steps_to_spread(" + keyspace + ")";

        whileWriting(home, "adopted", "org", () -> {
            for (List<String> step : home.rows(steps)) {
                cluster.shard(Integer.parseInt(step.get(0))).execute(step.get(1));
            }
        });

        assertThat(home.rows(steps)).isEmpty();
        assertIndexesMatch("adopted", 2);
        fails(home, "23503", "INSERT INTO adopted_lines SELECT org + 1, id FROM adopted LIMIT 1");
        assertThat(onEachShard("SELECT drover.outline_digest()"))
                .containsOnly(home.value("SELECT drover.outline_digest()"));
    }

    /** Meanwhile a client deletes rows, inserts them again and changes their codes. None of its statements may fail. */
    private static void whileWriting(Endpoint endpoint, String table, String key, Work work) throws Exception {
        AtomicBoolean done = new AtomicBoolean();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Connection writer = endpoint.connect()) {
            Future<Integer> writes = threads.submit(() -> {
                int n = 0;
                while (!done.get()) {
                    int row = 100 + n++ * 37 % 2400;
                    Sql.execute(
                            writer,
                            ("DELETE FROM %1$s WHERE %2$s = %3$d; INSERT INTO %1$s (%2$s, code) VALUES (%3$d, %3$d);"
                                            + " UPDATE %1$s SET code = -code WHERE %2$s = %3$d + 1")
                                    .formatted(table, key, row));
                }
                return n;
            });
            try {
                work.run();
            } finally {
                done.set(true);
            }
            assertThat(writes.get()).isPositive();
        }
    }

    private static List<String> inParallel(int clients, IntFunction<Callable<String>> work) throws Exception {
        List<String> results = new ArrayList<>();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (Future<String> result :
                    threads.invokeAll(IntStream.range(0, clients).mapToObj(work).toList())) {
                results.add(result.get());
            }
        }
        return results;
    }
}
