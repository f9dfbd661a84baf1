package dev.drover.acceptance.commands;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.harness.TestStandby;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs every block of the manual's pages. Each scenario sets up what its page takes for granted. */
class GuidesTest {
    /** {@link ManualTest} and {@link AdoptionTest} run the first three; scripts/test-package and scripts/benchmark the others. */
    private static final Set<String> RUN_ELSEWHERE =
            Set.of("../README.md", "skew.md", "adopting.md", "installing.md", "benchmarks.md");

    private static final String SAMPLE = "constraints.md";
    private static final Map<String, Scenario> SCENARIOS = Map.ofEntries(
            entry("backup.md", GuidesTest::backup),
            entry("checks.md", GuidesTest::checks),
            entry("choosing.md", GuidesTest::choosing),
            entry("constraints.md", GuidesTest::constraints),
            entry("drivers.md", GuidesTest::drivers),
            entry("fan-out.md", GuidesTest::onTheShop),
            entry("foreign-tables.md", GuidesTest::foreignTables),
            entry("guarantees.md", GuidesTest::onTheShop),
            entry("ids.md", GuidesTest::ids),
            entry("monitoring.md", GuidesTest::onTheShop),
            entry("moves.md", GuidesTest::moves),
            entry("placement.md", GuidesTest::placement),
            entry("queries.md", GuidesTest::onTheShop),
            entry("replicas.md", GuidesTest::replicas),
            entry("routing.md", GuidesTest::onTheShop),
            entry("runbook.md", GuidesTest::onTheShop),
            entry("schema.md", GuidesTest::schema),
            entry("security.md", GuidesTest::security),
            entry("shadowing.md", GuidesTest::shadowing),
            entry("spring.md", GuidesTest::spring),
            entry("writes.md", GuidesTest::onTheShop));

    private final Deque<AutoCloseable> running = new ArrayDeque<>();
    private TestCluster cluster;
    private Endpoint router;

    @TempDir
    Path folder;

    private interface Scenario {
        void follow(GuidesTest test, Reader reader) throws Exception;
    }

    static Stream<String> otherPages() {
        return SCENARIOS.keySet().stream().filter(page -> !page.equals(SAMPLE)).sorted();
    }

    @ParameterizedTest
    @MethodSource("dev.drover.acceptance.commands.ManualTest#pages")
    void everyPageWithCommandsIsRun(String page) throws IOException {
        assertThat(SCENARIOS.containsKey(page) || RUN_ELSEWHERE.contains(page))
                .isEqualTo(!Guide.read(page).blocks().isEmpty());
    }

    @ParameterizedTest
    @ValueSource(strings = SAMPLE)
    void aPageWorksAsWritten(String page) throws Exception {
        Reader reader = new Reader(page, folder);
        SCENARIOS.get(page).follow(this, reader);
        reader.assertAtEnd();
    }

    @Tag("soak")
    @ParameterizedTest
    @MethodSource("otherPages")
    void soDoTheOthers(String page) throws Exception {
        aPageWorksAsWritten(page);
    }

    @AfterEach
    void stop() throws Exception {
        while (!running.isEmpty()) {
            running.pop().close();
        }
    }

    private <T extends AutoCloseable> T kept(T part) {
        running.push(part);
        return part;
    }

    private void start(int shards) throws Exception {
        stop();
        cluster = kept(TestCluster.start(shards));
        router = cluster.router();
    }

    private void startShop() throws Exception {
        start(2);
        cluster.loadShop();
    }

    /** Jobs, shadowing and the catalog's copies need a real process. */
    private Drover serve() throws IOException {
        Drover serving = kept(Drover.serve(cluster.shard(0)));
        router = serving.endpoint(TestServer.PASSWORD);
        return serving;
    }

    private Endpoint emptyDatabase() throws Exception {
        return kept(TestServer.lease()).createDatabase("shop");
    }

    private TestStandby standby(int shard) throws Exception {
        return kept(new TestStandby(cluster, shard, false));
    }

    private void onTheShop(Reader reader) throws Exception {
        startShop();
        router.execute(
                "CREATE TABLE jobs (id int PRIMARY KEY, state text, priority int)",
                "SELECT create_distributed_table('jobs', 'id')",
                "INSERT INTO jobs SELECT n, (ARRAY['new', 'ready'])[1 + n % 2], n FROM generate_series(1, 40) n",
                "CREATE FUNCTION place_order(bigint, jsonb) RETURNS void LANGUAGE plpgsql AS 'BEGIN END'");
        reader.reads("($1, $2)", "(now(), 99)").reads("= $1", "= 42").rest(router);
    }

    private void backup(Reader reader) throws Exception {
        startShop();
        Endpoint restored = emptyDatabase();
        reader.reads("/backups", folder.resolve("plain"))
                .finds("new1/shop", restored)
                .finds("new2/shop", emptyDatabase());
        assertThat(reader.block(router)).contains(":" + restored.port());
        reader.program("age", "case $1 in -d) exec gzip -d ;; *) exec gzip ;; esac");
        reader.reads("/backups", folder.resolve("encrypted")).block(router);

        TestStandby byProvider = standby(1);
        byProvider.promote();
        serve();
        reader.reads("/backups", folder.resolve("plain"))
                .finds("new2/shop", emptyDatabase())
                .confirmedLine(router);
        reader.finds("restored2/shop", byProvider.endpoint()).confirmedLine(router);
        assertThat(router.value("SELECT count(*) FROM orders")).isEqualTo("2000");

        startShop();
        try (Drover copying = serve()) {
            Await.until(() -> cluster.shard(1).value("SELECT count(*) > 0 FROM drover.catalog_copy"), "t");
        }
        cluster.shard(0).execute("DROP SCHEMA drover CASCADE");
        reader.finds("db1/shop", cluster.shard(0))
                .finds("db2/shop", cluster.shard(1))
                .confirmedLine(cluster.shard(0));

        startShop();
        TestStandby[] recovered = {standby(0), standby(1)};
        serve();
        for (int i = 0; i < recovered.length; i++) {
            cluster.server(i).superuser("app").execute("GRANT EXECUTE ON FUNCTION pg_create_restore_point TO admin");
        }
        reader.block(router);
        for (int i = 0; i < recovered.length; i++) {
            recovered[i].catchUp();
            recovered[i].promote();
            reader.finds("new" + (i + 1) + "/shop", recovered[i].endpoint());
        }
        reader.block(router);
    }

    private void checks(Reader reader) throws Exception {
        startShop();
        serve();
        router.execute("ALTER TABLE orders ADD cents bigint");
        reader.program("deploy", "echo deployed");
        reader.block(router);
        assertThat(reader.block(router)).contains("deployed");
        reader.line(router);
        assertThat(router.value("SELECT bool_and(cents IS NOT DISTINCT FROM total * 100) FROM orders"))
                .isEqualTo("t");
        reader.line(router);
        String slow = "SELECT drover.backfill('orders', 'cents = 0', rows_per_second => 1)";
        String id = router.value(slow);
        reader.reads(" 12", " " + id).line(router);
        router.execute("SELECT drover.throttle_backfill(" + id + ", NULL)");
        assertThat(reader.line(router)).contains("is done");
        assertThat(reader.reads(" 12", " " + router.value(slow)).line(router)).contains("cancelled");
    }

    private void choosing(Reader reader) throws Exception {
        startShop();
        cluster.oracle().execute("ANALYZE");
        reader.finds("db.example.com/shop", cluster.oracle()).reads("--seconds 60", "--seconds 1");
        assertThat(reader.rest(cluster.oracle())).contains("customer_id");
    }

    private void constraints(Reader reader) throws Exception {
        start(2);
        router.execute(
                "CREATE TABLE events (id uuid PRIMARY KEY, tenant_id bigint NOT NULL)",
                "SELECT create_distributed_table('events', 'tenant_id')");
        reader.rest(router);
    }

    private void drivers(Reader reader) throws Exception {
        startShop();
        Endpoint copy = kept(TestCluster.start(2)).router();
        reader.reads("$OLD", router.urlWithoutPassword())
                .reads("$NEW", copy.urlWithoutPassword())
                .rest(router);
        String summary = "SELECT table_name::text, kind, (SELECT count(*) FROM orders) FROM drover.tables ORDER BY 1";
        assertThat(copy.rows(summary)).isEqualTo(router.rows(summary));
    }

    private void foreignTables(Reader reader) throws Exception {
        startShop();
        Endpoint other = emptyDatabase().as(TestServer.SUPERUSER, TestServer.PASSWORD);
        other.execute("CREATE EXTENSION postgres_fdw", "CREATE SCHEMA shop");
        reader.reads(
                        "'router', port '6432', dbname 'shop'",
                        "'%s', port '%d', dbname 'app'".formatted(router.host(), router.port()))
                .reads("reports", router.user())
                .reads("…", router.password())
                .rest(other);
        assertThat(other.value("SELECT count(*) FROM shop.orders")).isEqualTo("2000");
    }

    private void security(Reader reader) throws Exception {
        start(2);
        router.execute("CREATE ROLE migrator");
        reader.rest(router);
    }

    private void ids(Reader reader) throws Exception {
        start(2);
        router.execute(
                "CREATE TABLE orders (id bigserial PRIMARY KEY, customer_id bigint)",
                "SELECT create_distributed_table('orders', 'customer_id')",
                "INSERT INTO orders (customer_id) SELECT generate_series(1, 20)");
        reader.rest(router);
    }

    private void moves(Reader reader) throws Exception {
        startShop();
        serve();
        reader.line(router);
        Await.until(() -> router.value("SELECT max(step) FROM drover.moves"), "rollback window");
        reader.reads("move(1)", "move(" + router.value("SELECT id FROM drover.moves") + ")")
                .rest(router);
        Await.until(() -> router.value("SELECT state FROM drover.moves"), "rolled back");
    }

    private void placement(Reader reader) throws Exception {
        start(3);
        serve();
        router.execute(
                "CREATE TABLE orders (customer_id bigint, order_id bigint, PRIMARY KEY (customer_id, order_id))",
                "SELECT create_distributed_table('orders', 'customer_id')",
                "INSERT INTO orders SELECT 40 + n % 5, n FROM generate_series(1, 100) n",
                "CREATE TABLE readings (taken_at timestamptz PRIMARY KEY)");
        reader.block(router);
        reader.block(router);
        router.execute(
                "CREATE SCHEMA shop",
                "CREATE TABLE shop.customers (customer_id bigint PRIMARY KEY)",
                "CREATE TABLE shop.orders (customer_id bigint REFERENCES shop.customers)",
                "SELECT create_distributed_table('shop.customers', 'customer_id', colocate_with => 'none')",
                "SELECT create_distributed_table('shop.orders', 'customer_id')");
        reader.reads("BEGIN;", "BEGIN; SET LOCAL search_path = shop, public;").block(router);
        reader.reads("…", "body jsonb").block(router);
        router.execute(
                "DROP TABLE events",
                "CREATE TABLE events (tenant_id bigint, id uuid, PRIMARY KEY (tenant_id, id))",
                "SELECT create_distributed_table('events', 'tenant_id')",
                "INSERT INTO events SELECT 42, gen_random_uuid() FROM generate_series(1, 20)");
        reader.rest(router);
        assertThat(router.value("SELECT count(*) FROM orders")).isEqualTo("100");
        assertThat(router.value("SELECT count(*) FROM events WHERE bucket > 0")).isEqualTo("20");
    }

    private void replicas(Reader reader) throws Exception {
        start(2);
        TestStandby standby = standby(1);
        serve();
        reader.finds("db2b:5432/shop", standby.endpoint()).line(router);
        reader.line(router);
        assertThat(reader.takeLine()).startsWith("drover dev --replicas 1 "); // DevReplicasTest runs it.
        standby.takeOver();
        new Cli(router).run("shard set-url s2", standby.address()).orFail();
        reader.confirmedLine(router);
        reader.finds("db1:5432/shop", cluster.shard(0)).confirmedLine(router);
        reader.rest(router);
        assertThat(router.value("SELECT connection_budget FROM drover.primaries WHERE shard = 's2'"))
                .isEqualTo("200");
    }

    private void schema(Reader reader) throws Exception {
        start(2);
        router.execute("""
                CREATE TABLE products (product_id int PRIMARY KEY);
                CREATE TABLE customers (customer_id bigint PRIMARY KEY);
                CREATE TABLE orders (customer_id bigint REFERENCES customers, product_id int REFERENCES products);
                CREATE TABLE accounts (id bigint PRIMARY KEY);
                CREATE TABLE events (device_id bigint, account_id bigint);
                SELECT create_distributed_table('accounts', 'id'), create_distributed_table('events', 'device_id');
                INSERT INTO events SELECT n, -n FROM generate_series(1, 20) n""");
        reader.rest(router);
        assertThat(cluster.shard(0).value("SELECT count(*) FROM events")).isEqualTo("20");
    }

    private void shadowing(Reader reader) throws Exception {
        startShop();
        serve();
        String verifier =
                cluster.server(0).superuser("app").value("SELECT rolpassword FROM pg_authid WHERE rolname = 'admin'");
        cluster.oracle().execute("ALTER ROLE admin PASSWORD '" + verifier + "'");
        reader.finds("rehearsal:6432/shop", cluster.oracle()).line(router);
        Await.until(
                () -> {
                    router.execute("SELECT name FROM customers WHERE customer_id = 7");
                    return router.value("SELECT count(*) > 0 FROM drover.shadow_statements");
                },
                "t");
        assertThat(reader.rest(router)).contains("FROM customers");
    }

    private void spring(Reader reader) throws Exception {
        start(2);
        assertThat(Files.readString(Path.of("../scripts/test-starter")))
                .contains(reader.takeLine().replace("scripts/maven ", ""));
        reader.block(router);
        router.psql()
                .input(Files.readString(
                                Path.of("../spring-boot-starter/src/main/resources/dev/drover/spring/outbox.sql"))
                        .replace("${key_type}", "bigint")
                        .replace("${keyspace}", "customers"))
                .run()
                .orFail();
        reader.reads("…", "01900000-0000-7000-8000-000000000000").rest(router);
    }
}
