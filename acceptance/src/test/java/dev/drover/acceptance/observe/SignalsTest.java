package dev.drover.acceptance.observe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.login.Certificate;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SignalsTest {
    private static TestCluster cluster;

    @TempDir
    Path dir;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(2);
        cluster.router().execute("CREATE TABLE notes (n int)", "SELECT create_distributed_table('notes', 'n')");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @Test
    void sigtermLetsTransactionsAndStatementsFinish() throws Exception {
        Path classes = dir.resolve("classes.log");
        Map<String, String> listingClasses = Map.of("JAVA_TOOL_OPTIONS", "-Xlog:class+load:file=" + classes);
        try (Serve serve = new Serve(cluster.shard(0), dir, "shutdown_timeout = 2min", listingClasses);
                Connection idle = serve.router.connect();
                Connection writer = serve.router.connect();
                Connection waiter = serve.router.connect();
                Connection direct = cluster.shard(0).connect()) {
            assertThat(serve.status("readyz")).isEqualTo(200);
            assertThat(Files.readAllLines(classes))
                    .as("what start-up loads")
                    .anyMatch(line -> line.contains(" dev.drover.server.monitor.Monitor "))
                    .noneMatch(line -> line.matches(".* io\\.(micrometer|prometheus|opentelemetry)\\..*"));
            Sql.execute(writer, "BEGIN", "INSERT INTO notes SELECT generate_series(1, 20)");
            Sql.execute(direct, "SELECT pg_advisory_lock(7)");
            FutureTask<String> waiting =
                    new FutureTask<>(() -> Sql.value(waiter, "SELECT 7, pg_advisory_xact_lock(7)"));
            Thread.startVirtualThread(waiting);
            Await.until(() -> serve.metric("drover_shard_lock_waits{shard=\"s1\"}"), 1.0);

            serve.terminate();

            Await.until(() -> serve.metric("drover_clients"), 2.0);
            assertThat(serve.status("readyz")).isEqualTo(503);
            assertThat(serve.status("healthz")).isEqualTo(200);
            assertThatThrownBy(() -> Sql.value(idle, "SELECT 1")).isInstanceOf(SQLException.class);
            assertThatThrownBy(serve.router::connect).hasFieldOrPropertyWithValue("SQLState", "57P03");
            Sql.execute(direct, "SELECT pg_advisory_unlock(7)");
            assertThat(waiting.get()).isEqualTo("7");
            Sql.execute(writer, "INSERT INTO notes VALUES (21)", "COMMIT");
            assertThat(serve.awaitExit()).isZero();
        }
        assertThat(cluster.router().value("SELECT count(*) FROM notes WHERE n > 0"))
                .isEqualTo("21");
    }

    @Test
    void sighupChangesSettingsAndDisturbsNoClient() throws Exception {
        Certificate.create(dir, "old");
        Certificate renewed = Certificate.create(dir, "new");
        Map<String, String> trustingNew =
                Map.of("sslmode", "verify-ca", "sslrootcert", renewed.file().toString());
        try (Serve serve = new Serve(cluster.shard(0), dir, "tls_certificate = old.crt\ntls_key = old.key", Map.of());
                Connection open = serve.router.connect()) {
            Sql.execute(open, "BEGIN", "INSERT INTO notes VALUES (-1)");
            assertThatThrownBy(() -> serve.router.connect(trustingNew)).hasMessageContaining("SSL");

            assertThat(serve.reload("max_clients = 1\npool_sise = 1\ncatalog = postgresql://a:hunter2@b/c"))
                    .contains("line 2: unknown setting \"pool_sise\"");
            assertThat(serve.metric("drover_settings_valid")).isZero();
            assertThat(serve.router.value("SELECT 1")).isEqualTo("1");

            String tls = "tls_certificate = new.crt\ntls_key = new.key\n";
            assertThat(serve.reload(tls + "pool_size = 1\npool_wait = 45s\nthreads = 7\nrequire_tls = on"))
                    .contains("Reloaded");
            serve.awaitLine(line -> line.contains("only at a restart: threads"));
            assertThat(serve.metric("drover_settings_valid")).isOne();
            serve.router.connect(trustingNew).close();
            assertThatThrownBy(() -> serve.router.connect(Map.of("sslmode", "disable")))
                    .hasMessageContaining("only TLS");
            Await.until(() -> serve.metrics().matches("(?s).*drover_pool_fullest_ratio\\S+ 1.0.*"), true);

            serve.reload(tls + "max_clients = 1\nshutdown_timeout = 0");
            assertThatThrownBy(serve.router::connect).hasFieldOrPropertyWithValue("SQLState", "53300");
            assertThat(Sql.value(open, "SELECT count(*) FROM notes WHERE n = -1"))
                    .isEqualTo("1");

            serve.terminate();
            assertThat(serve.awaitExit()).isZero();
            serve.awaitLine(line -> line.contains("shutdown_timeout has passed"));
            assertThat(serve.log).noneMatch(line -> line.contains("hunter2") || line.contains(TestServer.PASSWORD));
        }
        assertThat(cluster.router().value("SELECT count(*) FROM notes WHERE n = -1"))
                .isEqualTo("0");
    }
}
