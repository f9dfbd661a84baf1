package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Unique indexes and foreign keys that lack the shard key. The differential cases have what one client can see. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ConstraintsTest extends OnThreeShards {
    private static final String USERS = "id bigserial PRIMARY KEY, tenant int NOT NULL, email text UNIQUE, n int";

    @Test
    @Order(1)
    void theKeyspacesOfIndexesLeaveTheOnlyDeclaredOneTheDefault() throws Exception {
        distributed("scoped", USERS, "tenant");
        router.execute(
                "CREATE FUNCTION of_one(k bigint) RETURNS bigint LANGUAGE sql RETURN (SELECT count(*) FROM scoped)",
                "SELECT create_distributed_function('of_one(bigint)', '$1')",
                "INSERT INTO scoped (tenant, email) VALUES (1, 'a'), (2, 'b')");
        try (Connection client = router.connect()) {
            Sql.execute(client, "SET drover.key = '2'", "INSERT INTO scoped (tenant, email) VALUES (2, 'c')");
            assertThat(Sql.column(client, "SELECT email FROM scoped")).containsExactlyInAnyOrder("b", "c");
            assertThat(codeOf(client, "INSERT INTO scoped (tenant, email) VALUES (2, 'a')"))
                    .isEqualTo("23505");
        }
    }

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
    void aDuplicateIsReportedAsPostgresReportsIt() throws Exception {
        distributed("told", "tenant int NOT NULL, a text, b boolean, c float8", "tenant");
        int atHome = tenantOn("told", 0);
        router.execute(
                "CREATE UNIQUE INDEX told_once ON told (lower(a), b, c) NULLS NOT DISTINCT",
                "INSERT INTO told VALUES (" + atHome + ", 'Ünï', true)");
        String again = "INSERT INTO told VALUES (%d, 'ÜNï', true)";

        SQLException own = fails(router, "23505", again.formatted(atHome));
        for (int shard = 1; shard < SHARDS; shard++) {
            SQLException global = fails(router, "23505", again.formatted(tenantOn("told", shard)));
            assertThat(global.getMessage()).isEqualTo(own.getMessage());
            assertThat(told(global)).isEqualTo(told(own));
        }
    }

    @Test
    void anIdFromTheSequenceNeedsNoOtherShardAndIsStillUnique() throws Exception {
        distributed("local", "id bigserial PRIMARY KEY, small serial UNIQUE, tenant int NOT NULL", "tenant");
        int tenant = tenantOn("local", 1);
        String entries = router.value(
                "SELECT string_agg(entries::text, ',') FROM drover.global_indexes WHERE table_name = 'local'::regclass");
        try (Connection client = impatient();
                PreparedStatement insert = client.prepareStatement("INSERT INTO local (tenant) VALUES (?)")) {
            Work writes = () -> {
                for (int i = 0; i < 6; i++) {
                    insert.setInt(1, tenant);
                    insert.execute();
                }
                String id = cluster.shard(1).value("SELECT max(id) FROM local");
                assertThat(Sql.column(client, "SELECT tenant FROM local WHERE id = " + id))
                        .containsExactly("" + tenant);
                assertThat(Sql.column(client, "DELETE FROM local WHERE id = " + id + " RETURNING 1"))
                        .hasSize(1);
            };
            // PostgreSQL describes a new shape on whichever shard.
            writes.run();
            whileLocked(entries + ", local", List.of(0, 2), writes);

            // Once a shape has long stayed on one shard, its COMMIT goes right behind it.
            String explicit = "INSERT INTO local (id, tenant) VALUES (%d, " + tenant + ")";
            long last = Long.parseLong(Objects.requireNonNull(router.value("SELECT max(id) FROM local")));
            for (int i = 10; i < 20; i++) {
                Sql.execute(client, explicit.formatted(last + i));
            }
            Sql.execute(client, explicit.formatted(1));
            fails(router, "23505", "INSERT INTO local (tenant) VALUES (" + tenantOn("local", 0) + ")");
            fails(
                    router,
                    "23505",
                    "INSERT INTO local (id, tenant) VALUES (" + last + ", " + tenantOn("local", 2) + ")");
        }
        assertThat(router.value("SELECT count(*) FROM local")).isEqualTo("21");
        assertIndexesMatch("local", 2);
    }

    @Test
    void lookUpsAndJoinsOnIdsGoToOneShard() throws Exception {
        distributed("buyers", "id uuid PRIMARY KEY, tenant int NOT NULL, email varchar(30), gone date", "tenant");
        distributed("carts", "id int PRIMARY KEY, tenant int NOT NULL, buyer uuid REFERENCES buyers", "tenant");
        int tenant = tenantOn("buyers", 2);
        String id = "'5b1f0f5e-0000-4000-8000-000000000001'";
        router.execute(
                "CREATE UNIQUE INDEX ON buyers (lower(email)) WHERE gone IS NULL",
                "INSERT INTO buyers VALUES (" + id + ", " + tenant + ", 'Ann')",
                "INSERT INTO carts VALUES (1, " + tenant + ", " + id + ")");
        try (Connection client = impatient()) {
            for (String query : List.of(
                    "SELECT tenant FROM buyers WHERE id = " + id,
                    "SELECT tenant FROM buyers WHERE lower(email) = lower('ANN') AND gone IS NULL",
                    "SELECT tenant FROM carts WHERE buyer = " + id,
                    "SELECT b.tenant FROM carts c LEFT JOIN buyers b ON b.id = c.buyer WHERE c.id = 1",
                    "SELECT b.tenant FROM carts c JOIN buyers b ON b.id = c.buyer WHERE c.tenant = " + tenant,
                    "UPDATE buyers SET tenant = " + tenant + ", gone = NULL WHERE id = " + id + " RETURNING tenant",
                    "UPDATE buyers SET email = 'ann' WHERE id = " + id + " RETURNING tenant")) {
                // PostgreSQL describes a new shape on whichever shard.
                Sql.column(client, query);
                whileLocked(
                        "buyers, carts",
                        List.of(0, 1),
                        () -> assertThat(Sql.column(client, query)).as(query).containsExactly("" + tenant));
            }
        }
        assertThat(router.column("EXPLAIN SELECT c.id FROM carts c JOIN buyers b ON b.id = c.buyer")
                        .getFirst())
                .contains("Scatter");
    }

    @Test
    void parentAndChildMustShareTheirKey() throws Exception {
        distributed("parents", "id int PRIMARY KEY, tenant int NOT NULL", "tenant");
        router.execute(
                "CREATE TABLE grandparents (id int PRIMARY KEY)",
                "CREATE TABLE children (tenant int, parent int REFERENCES parents, elder int REFERENCES grandparents)",
                "SELECT create_distributed_table('children', 'tenant')");
        refused("INSERT INTO children VALUES (1)");
        router.execute("SELECT create_reference_table('grandparents')");
        List<String> neighbours = router.column(
                "SELECT n FROM generate_series(1, 40) n, drover.locate('parents', n) WHERE shard = 's2' LIMIT 2");
        router.execute(
                "INSERT INTO parents VALUES (1, " + neighbours.get(0) + ")",
                "INSERT INTO children VALUES (" + neighbours.get(0) + ", 1)");

        for (String other : List.of(neighbours.get(1), "" + tenantOn("parents", 0))) {
            fails(router, "23503", "INSERT INTO children VALUES (" + other + ", 1)");
            fails(router, "23503", "UPDATE children SET tenant = " + other);
            fails(router, "23503", "UPDATE parents SET tenant = " + other);
        }
        router.execute("DROP TABLE children");
        assertThat(onEachShard("SELECT count(*) FROM pg_index WHERE indrelid = 'parents'::regclass"))
                .containsOnly("1");
    }

    @Test
    void codeThatDefersAForeignKeyMustDeferItsTwin() throws Exception {
        distributed("hens", "id int PRIMARY KEY, tenant int NOT NULL", "tenant");
        distributed("eggs", "tenant int, hen int CONSTRAINT laid REFERENCES hens DEFERRABLE", "tenant");
        String lay = """
                CREATE OR REPLACE PROCEDURE lay(key int) LANGUAGE plpgsql AS $$ BEGIN
                    SET CONSTRAINTS %s DEFERRED; INSERT INTO eggs VALUES (key, key); INSERT INTO hens VALUES (key, key);
                END $$""";
        router.execute(lay.formatted("laid"));
        assertThat(fails(router, "0A000", "CALL lay(1)").getMessage()).contains("procedure lay", "ALL DEFERRED");
        router.execute(lay.formatted("ALL"), "CALL lay(1)", lay.formatted("laid, laid_drover"), "CALL lay(2)");
        assertThat(router.value("SELECT count(*) FROM eggs")).isEqualTo("2");
        router.execute("DROP PROCEDURE lay", "DROP TABLE eggs, hens");
    }

    @Test
    void codeThatCommitsIsRefusedWhereAnotherShardMustFollow() throws Exception {
        distributed("joiners", USERS, "tenant");
        router.execute("CREATE TABLE tiers (n int)", "SELECT create_reference_table('tiers')");
        refused("DO $$ BEGIN INSERT INTO tiers VALUES (1); COMMIT; END $$");
        refused(
                "DO $$ BEGIN INSERT INTO joiners (tenant, email) SELECT 1, 'j' || n FROM generate_series(1, 20) n; COMMIT; END $$");
        assertThat(router.value("SELECT (SELECT count(*) FROM tiers) + count(*) FROM joiners"))
                .isEqualTo("0");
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
    void aDirectWriterKeepsAnIndexTrueOrIsRefused() throws Exception {
        distributed("direct", USERS, "tenant");
        List<String> codes = new ArrayList<>();
        try (Connection shard = cluster.shard(1).connect()) {
            String insert = "INSERT INTO direct (tenant, email) VALUES (" + tenantOn("direct", 1) + ", 'e%d')";
            for (int i = 0; i < 12; i++) {
                codes.add(codeOf(shard, insert.formatted(i)));
            }
        }
        assertThat(codes).containsOnly("", "0A000");
        assertThat(router.column("SELECT id FROM direct")).hasSize(Collections.frequency(codes, ""));
        assertIndexesMatch("direct", 2);

        String entries =
                router.value("SELECT entries FROM drover.global_indexes WHERE index_name::text = 'direct_pkey'");
        router.execute("DELETE FROM " + entries);
        assertThat(differences("direct_pkey")).isNotEmpty().containsOnly("row without entry");
    }

    @Test
    void entriesFollowTriggersAndCannotBeSwitchedOff() throws Exception {
        distributed("nested", USERS, "tenant");
        router.execute(
                """
                CREATE FUNCTION rename_twice() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    UPDATE nested SET email = email || '+' WHERE tenant = NEW.tenant; RETURN NULL; END $$""",
                "CREATE TRIGGER at_once AFTER INSERT ON nested FOR EACH ROW EXECUTE FUNCTION rename_twice()",
                "CREATE CONSTRAINT TRIGGER later AFTER INSERT ON nested INITIALLY DEFERRED"
                        + " FOR EACH ROW EXECUTE FUNCTION rename_twice()",
                "INSERT INTO nested (tenant, email) SELECT n, n FROM generate_series(1, 9) n",
                "ALTER TABLE nested DISABLE TRIGGER USER",
                "INSERT INTO nested (tenant, email) SELECT n, n FROM generate_series(1, 9) n");
        assertThat(router.column("SELECT email FROM nested WHERE tenant = 1")).containsExactlyInAnyOrder("1++", "1");
        assertIndexesMatch("nested", 2);
        refused("SET session_replication_role = replica", "DELETE FROM nested WHERE tenant = 1");
    }

    @Test
    void anOrdinaryRoleNeitherReadsNorForgesEntries() throws Exception {
        router.execute(
                "CREATE ROLE keeper LOGIN PASSWORD 'k'",
                "CREATE ROLE visitor LOGIN PASSWORD 'v'",
                "GRANT CREATE ON SCHEMA public TO keeper");
        Endpoint keeper = router.as("keeper", "k");
        Endpoint visitor = router.as("visitor", "v");
        keeper.execute(
                "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO visitor",
                "CREATE TABLE private (tenant int, email text UNIQUE)",
                "SELECT create_distributed_table('private', 'tenant')",
                "REVOKE ALL ON private FROM visitor",
                "GRANT INSERT ON private TO visitor");
        String entries = router.value("SELECT entries FROM drover.global_indexes WHERE table_name::text = 'private'");
        String id = String.valueOf(entries).replaceAll("\\D", "");

        visitor.execute("INSERT INTO private VALUES (" + tenantOn("private", 0) + ", 'a')");
        assertThat(told(fails(visitor, "23505", "INSERT INTO private VALUES (" + tenantOn("private", 1) + ", 'a')")))
                .containsExactly("private_email_key", "private", "null", "null");
        for (String sql : List.of(
                "SELECT * FROM " + entries,
                "INSERT INTO " + entries + " VALUES (1, 1, 'b')",
                "INSERT INTO drover.index_changes (entries, change) VALUES ('" + entries + "'::regclass, -2)",
                "SELECT drover_index.apply_" + id + "('00')",
                "SELECT drover_index.open_" + id + "('00')",
                "SELECT count(*) FROM drover.take_entries()",
                "SELECT drover.trust_unique('private_email_key')")) {
            fails(visitor, "42501", sql);
        }
        assertThat(visitor.value("SELECT entry_slot FROM drover_index.find_" + id + "('a')"))
                .isNull();
        fails(keeper, "42501", "CREATE TABLE drover_index.mine ()");

        keeper.execute(
                "ALTER TABLE private ADD code int DEFAULT 1, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
                "CREATE UNIQUE INDEX at_once ON private (code)",
                "CREATE UNIQUE INDEX CONCURRENTLY online ON private (upper(email))",
                "ALTER TABLE private DISABLE ROW LEVEL SECURITY, ALTER code DROP DEFAULT");
        router.execute("ALTER TABLE private OWNER TO CURRENT_USER", "DROP OWNED BY keeper", "DROP ROLE keeper");
        visitor.execute("INSERT INTO private SELECT n, n FROM generate_series(1, 9) n");
        assertIndexesMatch("private", 3);
    }

    @Test
    void anOwnerCanTrustAnIndexAndTakeThatBack() throws Exception {
        distributed("trusted", "id uuid PRIMARY KEY DEFAULT gen_random_uuid(), tenant int", "tenant");
        String state = "SELECT state FROM drover.global_indexes WHERE table_name::text = 'trusted'";
        router.execute("SELECT drover.trust_unique('trusted_pkey')", "ALTER INDEX trusted_pkey RENAME TO trusted_id");
        assertThat(router.column(state)).containsExactly("trusted");
        cluster.shard(1)
                .execute("INSERT INTO trusted (tenant) SELECT " + tenantOn("trusted", 1)
                        + " FROM generate_series(1, 20)");

        router.execute("SELECT drover.trust_unique('trusted_id', false)");
        assertThat(router.column(state)).containsExactly("ready");
        assertIndexesMatch("trusted", 1);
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

    private interface Work {
        void run() throws Exception;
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

    private void whileLocked(String tables, List<Integer> shards, Work work) throws Exception {
        try (Connection one = cluster.shard(shards.get(0)).connect();
                Connection other = cluster.shard(shards.get(1)).connect()) {
            Sql.execute(one, "BEGIN", "LOCK " + tables);
            Sql.execute(other, "BEGIN", "LOCK " + tables);
            work.run();
        }
    }

    /** A client that fails if it needs a table that is locked. */
    private Connection impatient() throws SQLException {
        Connection connection = router.connect();
        Sql.execute(connection, "SET lock_timeout = '3s'");
        return connection;
    }

    private int tenantOn(String table, int shard) throws SQLException {
        return Integer.parseInt(
                Objects.requireNonNull(router.value("SELECT min(n) FROM generate_series(1, 99) n, drover.locate('"
                        + table + "', n) WHERE shard = 's" + (shard + 1) + "'")));
    }

    private void assertIndexesMatch(String table, int count) throws SQLException {
        List<String> indexes = router.column(
                "SELECT index_name FROM drover.global_indexes WHERE state = 'ready' AND table_name::text = '" + table
                        + "'");
        assertThat(indexes).hasSize(count);
        for (String index : indexes) {
            assertThat(differences(index)).as(index).isEmpty();
        }
    }

    private List<String> differences(String index) throws SQLException {
        return router.column(Objects.requireNonNull(router.value("SELECT drover.index_check_query('" + index + "')")));
    }

    private static List<String> told(SQLException error) {
        ServerErrorMessage fields = Objects.requireNonNull(((PSQLException) error).getServerErrorMessage());
        return List.of(
                "" + fields.getConstraint(),
                "" + fields.getTable(),
                "" + fields.getDetail(),
                "" + fields.getDatatype());
    }

    private static String codeOf(Connection connection, String sql) {
        try {
            Sql.execute(connection, sql);
            return "";
        } catch (SQLException e) {
            return e.getSQLState().matches("23505|40...|55P03|0A000") ? e.getSQLState() : e + " in " + sql;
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
