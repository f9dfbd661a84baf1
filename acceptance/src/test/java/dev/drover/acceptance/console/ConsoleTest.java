package dev.drover.acceptance.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.commands.Drover;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Objects;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ConsoleTest {
    private static final String HOSTILE_KEY = "<script>alert(1)</script><img src=x onerror=alert(2)>";

    private TestCluster cluster;
    private Drover serving;
    private Endpoint router;
    private int httpPort;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2, 0);
        httpPort = PostgresServer.freePort();
        serving = Drover.serve(cluster.shard(0), "--http-port", Integer.toString(httpPort));
        router = serving.endpoint(TestServer.PASSWORD);
        router.execute(
                "CREATE ROLE clerk LOGIN PASSWORD '" + TestServer.PASSWORD + "'",
                "CREATE TABLE notes (author text PRIMARY KEY, body text)",
                "INSERT INTO notes SELECT 'author ' || g, repeat('x', 500) FROM generate_series(1, 5000) g",
                "SELECT create_distributed_table('notes', 'author')",
                "CREATE TABLE readings (id bigint PRIMARY KEY)",
                "SELECT create_distributed_table('readings', 'id', 'range', split_at => '{100, 200}')",
                // A closer match than the built-in function, which the console must not call.
                "CREATE FUNCTION public.to_json(json[]) RETURNS json LANGUAGE sql RETURN 'null'::json");
    }

    @AfterAll
    void stop() throws Exception {
        serving.close();
        cluster.close();
    }

    @Test
    void inChromiumOneSignsInSeesKeysAsTextAndWatchesARebalance() throws Exception {
        for (int i = 0; i < 20; i++) {
            router.execute("SELECT * FROM notes WHERE author = '" + HOSTILE_KEY + "'");
        }

        Command.of("node", "../server/src/test/browser/console.js")
                .env("CONSOLE_URL", "http://127.0.0.1:" + httpPort + "/")
                .env("ADMIN", TestServer.ADMIN)
                .env("CLERK", "clerk")
                .env("PASSWORD", TestServer.PASSWORD)
                .env("HOSTILE_KEY", HOSTILE_KEY)
                .env("SCREENSHOTS", Objects.requireNonNullElse(System.getProperty("drover.screenshots"), ""))
                .run()
                .orFail();

        assertThat(router.value("SELECT count(*) FROM notes")).isEqualTo("5000");
    }

    @Test
    void topShowsAKeysControlCharactersAsText() throws Exception {
        router.execute("SELECT pg_sleep(0.2), (SELECT body FROM notes WHERE author = E'\\033[2Jx')");
        Await.until(() -> router.value("SELECT count(*) FROM drover.hot_keys WHERE key = E'\\033[2Jx'"), "1");

        assertThat(Drover.command("top", "--seconds", "600")
                        .env("DROVER_URL", router.url())
                        .run()
                        .orFail()
                        .out())
                .contains("\\x1B[2Jx", "s2")
                .doesNotContain("\033");
    }

    @Test
    void ddlThatBypassesTheRouterFailsTheSchemaCheckUntilItIsUndone() throws Exception {
        Command check = Drover.command("schema", "check").env("DROVER_URL", router.url());
        cluster.shard(1).execute("CREATE INDEX stray ON notes (body)");
        Command.Result drifted = check.run();
        cluster.shard(1).execute("DROP INDEX stray");

        assertThat(drifted.status()).isEqualTo(1);
        assertThat(drifted.out()).containsPattern("s2 +unexpected +CREATE INDEX stray");
        check.run().orFail();
        assertThat(router.value("SELECT count(DISTINCT version) FROM drover.schema_versions"))
                .isEqualTo("1");
    }

    @Test
    void otherSitesAndCallsWithoutASignInAreRefused() throws IOException {
        String own = "Host: 127.0.0.1:" + httpPort;

        assertThat(send("GET /", own)).startsWith("HTTP/1.1 200").contains("default-src 'self'");
        assertThat(send("GET /", "Host: rebound.example:" + httpPort)).startsWith("HTTP/1.1 403");
        assertThat(send("POST /api/sign-in", own + "\r\nOrigin: https://other.example"))
                .startsWith("HTTP/1.1 403");
        assertThat(send("GET /api/rebalance", own)).startsWith("HTTP/1.1 405");
        assertThat(send("POST /api/rebalance", own + "\r\nAuthorization: Bearer guess"))
                .startsWith("HTTP/1.1 401");
        assertThat(send("GET /../shards.sql", own)).startsWith("HTTP/1.1 404");
    }

    private String send(String request, String headers) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), httpPort)) {
            socket.getOutputStream()
                    .write((request + " HTTP/1.1\r\n" + headers
                                    + "\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")
                            .getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }
}
