package dev.drover.acceptance.observe;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestStandby;
import dev.drover.server.monitor.Figure;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** One serve process, scraped by a real Prometheus and sending spans. The test that stops shards comes last. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class MonitoringTest {
    private static final Path ROOT =
            Path.of(Files.isDirectory(Path.of("docs")) ? "" : "..").toAbsolutePath();
    private static final Path SHIPPED = ROOT.resolve("packaging/monitoring").normalize();
    private static final String KEY = "very-private-key";
    private static final List<String> SPANS = new CopyOnWriteArrayList<>();

    @TempDir
    static Path dir;

    private static TestCluster cluster;
    private static HttpServer collector;
    private static volatile int collectorStatus = 200;
    private static Serve serve;
    private static Prometheus prometheus;
    private static Endpoint router;

    @BeforeAll
    static void start() throws Exception {
        collector = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        collector.createContext("/v1/traces", exchange -> {
            try (exchange) {
                SPANS.add(new String(exchange.getRequestBody().readAllBytes(), ISO_8859_1));
                exchange.sendResponseHeaders(collectorStatus, -1);
            }
        });
        collector.start();
        cluster = TestCluster.start(2, 0);
        serve = new Serve(
                cluster.shard(0),
                dir,
                "log_format = JSON\nlog_min_duration = 0\n",
                Map.of(
                        "OTEL_EXPORTER_OTLP_ENDPOINT",
                        "http://127.0.0.1:" + collector.getAddress().getPort(),
                        "OTEL_TRACES_SAMPLER_ARG",
                        "0",
                        "OTEL_BSP_SCHEDULE_DELAY",
                        "100"));
        prometheus = new Prometheus(dir, serve.http, SHIPPED.resolve("alerts.yaml"));
        router = serve.router;
        router.execute(
                "CREATE TABLE notes (who text PRIMARY KEY)",
                "SELECT create_distributed_table('notes', 'who')",
                "INSERT INTO notes SELECT generate_series(1, 50)::text");
    }

    @AfterAll
    static void stop() throws Exception {
        prometheus.close();
        serve.close();
        collector.stop(0);
        cluster.close();
    }

    @Test
    @Order(1)
    void prometheusSeesEachStatementOnce() throws Exception {
        String byWidth = "sum(drover_statement_shards_count) - sum(drover_statement_shards_bucket{le='1.0'})";
        String onS2 = "drover_shard_statement_seconds_count{shard='s2'}";
        Await.until(() -> prometheus.values(onS2), List.of("1"));
        String key = cluster.shard(1).value("SELECT min(who) FROM notes");
        try (Connection connection = router.connect()) {
            for (int i = 0; i < 10; i++) {
                Sql.execute(connection, "SELECT * FROM notes WHERE who = '" + key + "'");
            }
            Sql.execute(connection, "SELECT count(*) FROM notes", "SELECT max(who) FROM notes");
            assertThatThrownBy(() -> Sql.execute(connection, "INSERT INTO notes VALUES ('" + key + "')"));
            assertThatThrownBy(() -> Sql.execute(connection, "SELECT max(ctid) FROM notes"));
            assertThatThrownBy(() -> Sql.execute(connection, "DO $$ BEGIN RAISE SQLSTATE 'DR001'; END $$"));
        }
        Await.until(() -> prometheus.values(onS2), List.of("14"));
        assertThat(prometheus.values(byWidth)).containsExactly("3");
        assertThat(prometheus.values("drover_shard_errors_total{shard='s2'}")).containsExactly("1");
        Await.until(
                () -> prometheus.values("drover_errors_total{outcome=~'refused|stale_route|statement'}"),
                List.of("1", "1", "1"));
        Await.until(() -> prometheus.values("sum(drover_shard_slots)"), List.of("4096"));
        assertThat(prometheus.values("sum(drover_pool_connections{shard='s2'}) > bool 0"))
                .containsExactly("1");
        Await.until(() -> prometheus.values("ALERTS{alertname='DroverStaleRoutes'}"), List.of("1"));
    }

    @Test
    void spansAndLogLinesJoinTheClientsTraceAndHoldNoKey() throws Exception {
        serve.awaitLine(line -> line.contains("Spans are being sent"));
        String byComment = "0af7651916cd43dd8448eb211c80319c";
        String bySetting = "4bf92f3577b34da6a3ce929d0e0e4736";
        String unsampled = "11f92f3577b34da6a3ce929d0e0e4711";
        String insert = "INSERT INTO notes VALUES ('" + KEY + "')";
        router.execute("SELECT 1 /*traceparent='00-" + unsampled + "-b7ad6b7169203331-00'*/");
        router.execute("SET drover.traceparent = 'nonsense'", "SELECT 1");
        router.execute(insert + " /*app='shop',traceparent='00-" + byComment + "-b7ad6b7169203331-01'*/");
        assertThatThrownBy(() ->
                        router.execute("SET drover.traceparent = '00-" + bySetting + "-b7ad6b7169203331-01'", insert))
                .isInstanceOf(SQLException.class);

        JsonNode done = JsonMapper.shared().readTree(serve.awaitLine(line -> line.contains(byComment)));
        JsonNode located = new Cli(router).json("locate --table notes --key " + KEY);
        assertThat(done.get("operation").asString()).isEqualTo("INSERT");
        assertThat(done.get("shard")).isEqualTo(located.get("shard"));
        assertThat(done.get("slot").asString()).isEqualTo(located.get("slot").asString());
        assertThat(done.get("epoch").asLong()).isPositive();
        assertThat(done.get("move_state").asString()).isEqualTo("none");
        assertThat(done.get("outcome").asString()).isEqualTo("ok");
        serve.awaitLine(line -> line.contains(bySetting) && line.contains("\"sqlstate\":\"23505\""));

        Await.until(() -> String.join("", SPANS).contains("23505"), true);
        assertThat(String.join("", SPANS))
                .contains(asSent(byComment), asSent(bySetting), "drover.shard", "drover.slot", "drover.move_state")
                .doesNotContain(asSent(unsampled), KEY, "VALUES");
        collectorStatus = 400;
        router.execute("SELECT 1 /*traceparent='00-" + byComment + "-b7ad6b7169203331-01'*/");
        serve.awaitLine(line -> line.contains("Failed to export") && line.contains("400"));
        assertThat(serve.log)
                .allMatch(line -> line.startsWith("ready: ")
                        || JsonMapper.shared().readTree(line).has("level"))
                .noneMatch(line -> line.contains(KEY) || line.contains("VALUES"));
        assertThat(serve.metrics()).doesNotContain(KEY, "notes");
    }

    private static String asSent(String traceId) {
        return new String(HexFormat.of().parseHex(traceId), ISO_8859_1);
    }

    @Test
    void movesDriftAndPreparedTransactionsShow() throws Exception {
        Cli cli = new Cli(router);
        cli.run("move --table notes --slots 0-99 --to s2").orFail();
        Await.until(() -> serve.metric("drover_moves{step=\"rollback window\"}"), 1.0);
        Await.until(() -> serve.metric("drover_move_lag_bytes{source=\"s1\",target=\"s2\"}") >= 0, true);
        router.execute("SELECT count(*) FROM notes");
        serve.awaitLine(
                line -> line.contains("\"move_state\":\"moving\"") || line.contains("\"move_state\":\"gated\""));
        serve.awaitLine(line -> line.contains("\"step\":\"cutting over\""));
        router.execute("SELECT drover.finish_move(id) FROM drover.moves");
        Await.until(() -> serve.metrics().contains("drover_moves{"), false);

        cluster.shard(1).execute("CREATE TABLE stray ()", "BEGIN", "PREPARE TRANSACTION 'left behind'");
        assertThat(cli.run("schema check").status()).isOne();
        Await.until(() -> serve.metric("drover_schema_differences{shard=\"s2\"}") > 0, true);
        Await.until(() -> serve.metric("drover_shard_prepared_transactions{shard=\"s2\"}"), 1.0);
        cluster.shard(1).execute("DROP TABLE stray", "ROLLBACK PREPARED 'left behind'");
    }

    @Test
    void theShippedRulesAndDashboardUseRealMetricsAndAreDocumented() throws Exception {
        Command.of(
                        "promtool",
                        "test",
                        "rules",
                        SHIPPED.resolve("alerts-test.yaml").toString())
                .run()
                .orFail();
        String scraped = serve.metrics();
        String own = String.join(
                "\n", scraped.lines().filter(line -> line.contains("drover_")).toList());
        Command.of("promtool", "check", "metrics").input(own + "\n").run().orFail();

        List<String> known = new ArrayList<>(matches("(?m)^\\w+", scraped));
        String manual = Files.readString(ROOT.resolve("docs/monitoring.md"));
        for (Figure figure : Figure.values()) {
            known.add(figure.metric());
            assertThat(manual).contains("`" + figure.metric() + "`");
        }
        String rules = Files.readString(SHIPPED.resolve("alerts.yaml"));
        String dashboard = Files.readString(SHIPPED.resolve("dashboard.json"));
        assertThat(known).containsAll(matches("\\b(drover|jvm|process)_\\w+", rules + dashboard));
        List<String> queries = JsonMapper.shared().readTree(dashboard).findValuesAsString("expr");
        assertThat(queries).isNotEmpty();
        for (String query : queries) {
            String runnable = query.replace("$job", "drover").replace("$__rate_interval", "1m");
            // Those others have no series without a move, a replica or a shadow, but must still parse.
            boolean mayBeEmpty = query.matches(".*drover_(move|replica|shadow).*");
            Await.until(() -> !prometheus.values(runnable).isEmpty() || mayBeEmpty, true);
        }
        List<String> alerts = matches("(?<=alert: )\\w+", rules);
        assertThat(matches("(?<=alertname: )\\w+", Files.readString(SHIPPED.resolve("alerts-test.yaml"))))
                .containsExactlyElementsOf(alerts);
        assertThat(matches("(?m)(?<=^## )Drover\\w+", Files.readString(ROOT.resolve("docs/runbook.md"), UTF_8)))
                .containsExactlyElementsOf(alerts);
    }

    private static List<String> matches(String pattern, String text) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(MatchResult::group)
                .toList();
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void aReplicasLagAnOutageAndTheFailoverShow() throws Exception {
        try (TestStandby standby = new TestStandby(cluster, 0, false)) {
            new Cli(router).run("replica add s1", standby.address()).orFail();
            String labels = "{replica=\"127.0.0.1:" + standby.endpoint().port() + "\",shard=\"s1\"}";
            Await.until(() -> serve.metric("drover_replica_up" + labels), 1.0);
            standby.pause();
            router.execute("INSERT INTO notes SELECT generate_series(51, 99)::text");
            Await.until(() -> serve.metric("drover_replica_lag_seconds" + labels) > 0.5, true);
            assertThat(serve.metric("drover_replica_lag_bytes" + labels)).isPositive();
            standby.resume();
            standby.catchUp();

            isReadyUntilTheLastShardStops();
            standby.promote();
            Await.until(() -> serve.status("readyz"), 200);
            Await.until(() -> serve.metric("drover_catalog_up"), 1.0);
            Await.until(() -> serve.metric("drover_failovers_total"), 1.0);
        }
    }

    private static void isReadyUntilTheLastShardStops() throws Exception {
        cluster.server(1).stop();
        Await.until(() -> prometheus.values("drover_shard_up{shard='s2'}"), List.of("0"));
        assertThat(serve.status("readyz")).isEqualTo(200);
        router.execute("SET drover.partial_results = on", "SELECT who FROM notes");
        assertThat(serve.metric("drover_partial_results_total{shard=\"s2\"}")).isOne();

        cluster.server(0).stop();
        Await.until(() -> serve.status("readyz"), 503);
        assertThat(serve.status("healthz")).isEqualTo(200);
        Await.until(() -> serve.metric("drover_catalog_up"), 0.0);
    }
}
