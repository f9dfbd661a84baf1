package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.WireClient;
import java.io.IOException;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;

/** Two clients on a router with one connection to each shard, so that any state that could leak between them does. */
class SessionStateTest extends OnShop {
    private static final String STATE = "SELECT current_setting('timezone'), current_setting('search_path'),"
            + " nullif(current_setting('app.tenant', true), ''), current_user, current_setting('transaction_read_only')";

    private Extra router;
    private Twins one;
    private Twins other;

    @BeforeAll
    void startSmallRouter() throws Exception {
        cluster.onBoth(
                "CREATE ROLE clerk",
                "GRANT clerk TO CURRENT_USER",
                "GRANT SELECT, UPDATE ON customers TO clerk",
                "CREATE TABLE notes (id serial PRIMARY KEY, body text)",
                "CREATE FUNCTION enter(t text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN"
                        + " PERFORM set_config('app.tenant', t, false); SET timezone = 'Asia/Kathmandu'; END $$");
        router = startRouter(config -> config.withPool(1, Duration.ofSeconds(30)));
    }

    @AfterAll
    void stopSmallRouter() {
        router.close();
    }

    @BeforeEach
    void connect() throws IOException {
        one = new Twins(router.endpoint(), cluster.oracle(), Map.of());
        other = new Twins(router.endpoint(), cluster.oracle(), Map.of());
    }

    @AfterEach
    void disconnect() throws IOException {
        one.close();
        other.close();
    }

    private static void checkState(Twins twins) throws IOException {
        for (int key : List.of(Twins.ON_S1, Twins.ON_S2, Twins.ON_S3)) {
            twins.query(STATE + " FROM public.customers WHERE customer_id = " + key);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET TIME ZONE 'Asia/Tokyo'",
                "SET search_path = \"$user\", \"Odd, Name\", public",
                "SET ROLE clerk",
                "SET app.tenant = 'it''s \\ Zoë'",
                "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
                "SELECT set_config('app.tenant', name, false) FROM customers WHERE customer_id = 2",
                "SELECT set_config(lower('TIMEZONE'), 'Asia/Tokyo', false)",
                "SELECT enter('acme')",
                "DO $$ BEGIN SET timezone = 'Asia/Tokyo'; END $$"
            })
    void aSettingFollowsItsClientAndItsTransaction(String set) throws IOException {
        one.query("BEGIN", set);
        checkState(one);
        one.query("ROLLBACK");
        checkState(one);
        one.query("BEGIN", set, "COMMIT");
        checkState(other);
        checkState(one);
        one.query("DISCARD ALL");
        checkState(one);
        one.query(set);
        checkState(other);
        checkState(one);
        one.query("RESET ALL");
        checkState(one);
    }

    @Test
    void resetGoesBackToTheStartupValue() throws IOException {
        Map<String, String> startup = Map.of("TimeZone", "Europe/Oslo", "options", "-c app.tenant=first");
        try (Twins twins = new Twins(router.endpoint(), cluster.oracle(), startup)) {
            checkState(twins);
            checkState(other);
            twins.query("SET timezone = 'UTC'", "SET app.tenant = 'second'", "BEGIN", "RESET timezone");
            checkState(twins);
            twins.query("COMMIT", "RESET ALL");
            checkState(twins);
        }
    }

    @Test
    void anotherEncodingIsReadAndWritten() throws IOException {
        one.query(
                "SET client_encoding = 'LATIN1'", "SELECT name FROM customers WHERE customer_id IN (2, 3) ORDER BY 1");
        other.query("SELECT name FROM customers WHERE customer_id = 2");
    }

    @Test
    void anEncodingThatAnErrorUndidLeavesOthersTextAlone() throws IOException {
        one.query("BEGIN", "SET LOCAL client_encoding = 'LATIN1'");
        one.query("SELECT 1 / (customer_id - 2) FROM customers WHERE customer_id = 2", "ROLLBACK");
        other.query("SELECT ascii('€') FROM customers WHERE customer_id = 2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ROLLBACK TO s", "RELEASE s"})
    void readOnlyEndsWithItsSavepoint(String end) throws IOException {
        one.query("BEGIN", "SAVEPOINT s", "SET TRANSACTION READ ONLY");
        checkState(one);
        one.query(end);
        checkState(one);
        one.query("UPDATE customers SET tier = tier WHERE customer_id < 9", "COMMIT");
    }

    @Test
    void aSettingWithAnInvalidNameIsNotKept() throws IOException {
        one.query("SET \"drover.two words\" = 1", "SELECT 1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"customer_id = 2", "true"})
    void aSavepointUndoesAnErrorInAResultThatWasOpenBeforeIt(String filter) throws IOException {
        String sql = "SELECT 1 / (30000 - generate_series(1, 30000)) FROM customers WHERE " + filter;
        one.query("BEGIN");
        one.send(c -> c.parse("", sql).bind("open", "").execute("open", 1).sync());
        one.query("SAVEPOINT s");
        one.send(c -> c.execute("open", 30_000).sync());
        one.query("ROLLBACK TO s", "SELECT count(*) FROM customers", "COMMIT");
    }

    @Test
    void aTransactionIsIdleOnlyIfItIsSoOnEveryShard() throws Exception {
        one.query("SET idle_in_transaction_session_timeout = '2s'", "BEGIN");
        one.query("SELECT FROM customers WHERE customer_id = " + Twins.ON_S3);
        one.drover().query("SELECT pg_sleep(3) FROM customers WHERE customer_id = " + Twins.ON_S2);
        assertThat(one.drover().transcript()).endsWith("Ready T");
        assertThat(one.drover().read().toString()).contains("25P03");
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4})
    void randomTransactionsBehaveAsOnOneServer(long seed) throws IOException {
        Random random = new Random(seed);
        List<String> statements = new ArrayList<>(List.of(
                "BEGIN",
                "BEGIN",
                "ROLLBACK; BEGIN READ ONLY",
                "BEGIN ISOLATION LEVEL REPEATABLE READ",
                "COMMIT",
                "COMMIT",
                "ROLLBACK",
                "SELECT 1 / 0",
                "RESET ALL",
                "RESET ROLE",
                "SET LOCAL ROLE clerk",
                "SELECT sum(tier) FROM customers",
                "UPDATE customers SET tier = coalesce(tier, 0) + 1 WHERE customer_id < 9"));
        for (String name : List.of("a", "b")) {
            statements.addAll(List.of("SAVEPOINT " + name, "ROLLBACK TO " + name, "ROLLBACK TO " + name));
            statements.addAll(List.of("SAVEPOINT " + name, "RELEASE " + name));
            statements.addAll(List.of("SET app.tenant = " + name, "SET LOCAL app.tenant = local_" + name));
            statements.add("SELECT set_config('app.tenant', 'set " + name + "', " + name.equals("a") + ")");
        }
        for (int key : List.of(Twins.ON_S1, Twins.ON_S2, Twins.ON_S3)) {
            statements.add("UPDATE customers SET tier = coalesce(tier, 0) + 1 WHERE customer_id = " + key);
            statements.add(STATE + ", tier FROM customers WHERE customer_id = " + key);
            statements.add(STATE + ", tier FROM customers WHERE customer_id = " + key);
        }
        for (int i = 0; i < 400; i++) {
            String sql = statements.get(random.nextInt(statements.size()));
            List<String> answer = random.nextBoolean() || sql.contains(";") ? one.query(sql) : one.extended(sql);
            if (answer.contains("Ready I") && random.nextInt(4) == 0) {
                checkState(other);
            }
        }
        one.query("ROLLBACK");
    }

    @Test
    void preparedStatementsBelongToTheirClient() throws IOException {
        one.query("PREPARE p(bigint, text) AS SELECT name, $2 FROM customers WHERE customer_id = $1");
        other.query("EXECUTE p(1, 'x')", "PREPARE p AS SELECT count(*) FROM orders WHERE total > $1", "EXECUTE p(9.5)");
        one.query("EXECUTE p(2, 'x')", "EXECUTE p(1.6, now() > '2020-01-01')", "EXECUTE p('x', NULL)", "EXECUTE p(1)");
        one.send(c -> c.parse("named", "SELECT $1::date").sync());
        String list = "SELECT name, statement, parameter_types, from_sql FROM pg_prepared_statements ORDER BY 1";
        one.query(list, "BEGIN", list, "EXECUTE p(42, 'x')", "COMMIT");
        other.extended(list);
        one.query("EXECUTE p(now(), 'x')", "PREPARE p AS SELECT 1", "DEALLOCATE p", "DEALLOCATE p");
        other.extended("PREPARE q AS SELECT $1::int");
        other.extended("CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql RETURN 2 * $1");
        other.query("CREATE TEMP TABLE made AS EXECUTE p(100)", "TABLE made");
    }

    @Test
    void aTemporaryTableHidesADistributedOneFromItsClientAlone() throws IOException {
        one.query("CREATE TEMP TABLE customers (customer_id int)", "INSERT INTO customers VALUES (1), (2)");
        other.query("SELECT count(*) FROM customers");
        one.query("VACUUM customers", "CREATE INDEX CONCURRENTLY ON customers (customer_id)");
        one.query("SELECT count(*) FROM customers", "SELECT * FROM customers WHERE customer_id = 2");
        one.query("SELECT count(*) FROM customers JOIN orders USING (customer_id)");
        one.query("DROP TABLE customers", "SELECT count(*) FROM customers");
        one.query("BEGIN", "CREATE TEMP TABLE orders (n int) ON COMMIT DROP", "SELECT count(*) FROM orders", "COMMIT");
        one.query("SELECT count(*) FROM orders");
    }

    @Test
    void advisoryLocksLastUntilUnlockOrGoodbye() throws Exception {
        one.query("SELECT pg_advisory_lock(7)", "BEGIN", "SELECT pg_advisory_lock(8)", "SELECT 1 / 0", "ROLLBACK");
        other.query("SELECT pg_try_advisory_lock(7), pg_try_advisory_lock(8)", "SELECT pg_advisory_unlock(7)");
        one.query("SELECT pg_advisory_unlock(7)");
        other.query("SELECT pg_try_advisory_lock(7), pg_try_advisory_lock(8)");
        one.close();
        other.query("SELECT pg_advisory_lock(8)", "DISCARD ALL");
    }

    @Test
    void notificationsReachAnIdleListenerAtCommit() throws IOException {
        one.query("LISTEN news");
        other.query("BEGIN", "NOTIFY news, 'lost'", "ROLLBACK");
        other.query("BEGIN", "UPDATE customers SET tier = 1 WHERE customer_id = 2", "SELECT pg_notify('news', 'kept')");
        other.query("COMMIT");
        assertThat(one.send(c -> {}, "A")).containsExactly("Notification [news, kept]");
        one.query("UNLISTEN *");
        other.query("NOTIFY news");
        one.query("SELECT 1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"customer_id = 1", "true"})
    void aHeldCursorOutlivesItsTransaction(String filter) throws IOException {
        one.query(
                "BEGIN", "DECLARE c CURSOR WITH HOLD FOR SELECT order_id FROM orders WHERE " + filter + " ORDER BY 1");
        one.query("FETCH 2 FROM c", "COMMIT");
        other.query("FETCH 2 FROM c");
        one.query("MOVE 3 IN c", "FETCH 2 FROM c");
        one.send(c -> c.describePortal("c").sync());
        one.query("CLOSE c", "FETCH c", "DECLARE d CURSOR FOR SELECT 1");
    }

    @Test
    void currvalIsTheClientsOwnOrAnError() throws IOException {
        one.query("INSERT INTO notes (body) VALUES ('a')", "SELECT currval('notes_id_seq'), lastval()");
        other.query("SELECT lastval()", "INSERT INTO notes (body) VALUES ('b')", "SELECT lastval()");
        one.query("SELECT lastval()");
        try (Twins third = new Twins(router.endpoint(), cluster.oracle(), Map.of());
                Twins fourth = new Twins(router.endpoint(), cluster.oracle(), Map.of())) {
            third.query("INSERT INTO notes (body) VALUES ('c')");
            fourth.query("SELECT currval('notes_id_seq')");
        }
    }

    @Test
    void aClientThatVanishesLeavesNothingOpen() throws Exception {
        one.query("BEGIN", "UPDATE customers SET name = 'half' WHERE customer_id IN (1, 2, 42)");
        one.close();
        other.query("SELECT name FROM customers WHERE customer_id = 2 FOR UPDATE");
        try (WireClient hasty = WireClient.connect(router.endpoint())) {
            hasty.query("UPDATE customers SET email = 'sent@example.com' WHERE customer_id = 2")
                    .message('X')
                    .send();
        }
        String email = "SELECT email FROM customers WHERE customer_id = 2";
        while (!"sent@example.com".equals(router.endpoint().value(email))) {
            Thread.sleep(10);
        }
    }

    @Test
    void largeObjectsLiveOnTheHomeShard() throws Exception {
        try (Connection connection = router.endpoint().connect()) {
            connection.setAutoCommit(false);
            LargeObjectManager objects = connection.unwrap(PGConnection.class).getLargeObjectAPI();
            long oid = objects.createLO();
            try (LargeObject object = objects.open(oid)) {
                object.write(new byte[] {1, 2, 3});
            }
            connection.commit();
            assertThat(Sql.value(connection, "SELECT lo_get(" + oid + ")")).isEqualTo("\\x010203");
        }
    }

    @Test
    void aRoleThatMayNoLongerLogInIsKeptOutDespiteThePool() throws Exception {
        router.endpoint().execute("CREATE ROLE leaver LOGIN PASSWORD 'for-a-while'");
        var leaver = router.endpoint().as("leaver", "for-a-while");
        assertThat(leaver.value("SELECT current_user")).isEqualTo("leaver");
        router.endpoint().execute("ALTER ROLE leaver SET timezone = 'Asia/Tokyo'");
        try (WireClient client = WireClient.connect(leaver)) {
            assertThat(client.query("SHOW timezone").transcript()).contains("DataRow ['Asia/Tokyo']");
        }
        router.endpoint().execute("ALTER ROLE leaver NOLOGIN");
        assertThatThrownBy(leaver::connect).hasMessageContaining("not permitted to log in");
    }

    @Test
    void aRoleGetsNoConnectionOfAnEarlierRoleOfItsName() throws Exception {
        String create = "CREATE ROLE heir LOGIN PASSWORD 'handed-down'";
        var heir = router.endpoint().as("heir", "handed-down");
        for (String retire : List.of("ALTER ROLE heir RENAME TO ancestor", "DROP ROLE heir", "DROP ROLE heir")) {
            router.endpoint().execute(create);
            assertThat(heir.value("SELECT current_user")).isEqualTo("heir");
            router.endpoint().execute(retire);
        }
    }
}
