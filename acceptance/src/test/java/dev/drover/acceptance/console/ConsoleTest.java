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
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.json.JsonMapper;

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
        router.execute(IntStream.range(200, 500)
                .mapToObj(id -> "INSERT INTO readings VALUES (" + id + ")")
                .toArray(String[]::new));

        router.reachedBy(Command.of("node", "../server/src/test/browser/console.js"))
                .env("PSQL", TestServer.BINARIES.program("psql").toString())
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

    @Test
    void itsOwnPollingIsNoTraffic() throws Exception {
        String page = signIn(TestServer.ADMIN);
        long before = requestsUpTo("before");

        for (String call : List.of(
                "shards", "slots", "history", "keys", "hot-ranges", "statements", "moves", "drift", "in-doubt")) {
            assertThat(send("POST /api/" + call, page)).startsWith("HTTP/1.1 200");
        }

        assertThat(requestsUpTo("after") - before).isOne();
    }

    /** How many requests were counted, once one for this key has been. */
    private long requestsUpTo(String key) throws Exception {
        Endpoint home = cluster.shard(0);
        router.execute("SELECT body FROM notes WHERE author = '" + key + "'");
        Await.until(() -> home.value("SELECT count(*) FROM drover.key_sample WHERE key = '" + key + "'"), "1");
        return Long.parseLong(home.value("SELECT sum((counts).requests)::bigint FROM drover.shard_sample"));
    }

    @Test
    void aRoleThatSignsInOftenEndsItsOwnIdlestPage() throws Exception {
        router.execute("CREATE ROLE eager LOGIN PASSWORD '" + TestServer.PASSWORD + "'");
        String bystander = signIn("clerk");
        List<String> pages = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            pages.add(signIn("eager"));
        }
        assertThat(send("POST /api/slots", pages.getFirst())).startsWith("HTTP/1.1 200");

        assertThat(send("POST /api/slots", signIn("eager"))).startsWith("HTTP/1.1 200");

        assertThat(send("POST /api/slots", pages.get(1))).startsWith("HTTP/1.1 401");
        assertThat(send("POST /api/slots", pages.getFirst())).startsWith("HTTP/1.1 200");
        assertThat(send("POST /api/slots", bystander)).startsWith("HTTP/1.1 200");
    }

    /** Returns the headers of the new page's calls. */
    private String signIn(String role) throws IOException {
        String host = "Host: 127.0.0.1:" + httpPort;
        String answer = send(
                "POST /api/sign-in",
                host,
                "{\"role\": \"%s\", \"password\": \"%s\"}".formatted(role, TestServer.PASSWORD));
        return host + "\r\nAuthorization: Bearer "
                + JsonMapper.shared()
                        .readTree(answer.substring(answer.indexOf('{')))
                        .get("token")
                        .asString();
    }

    private String send(String request, String headers) throws IOException {
        return send(request, headers, "{}");
    }

    private String send(String request, String headers, String body) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), httpPort)) {
            socket.getOutputStream()
                    .write((request + " HTTP/1.1\r\n" + headers + "\r\nConnection: close\r\nContent-Length: "
                                    + body.length() + "\r\n\r\n" + body)
                            .getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }
}
