package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.commands.Drover;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.harness.WireClient;
import dev.drover.acceptance.harness.WireMessage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** A router with 128 MB, which exits if it runs out, does what is below each limit and refuses what is above. */
@Tag("soak")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SmallHeapTest {
    private static final String JAVA_OPTIONS = "-Xmx128m -XX:+ExitOnOutOfMemoryError";
    private static final int MB = 1 << 20;
    private static final String TOO_LARGE = "54000";
    private static final String DONE = "";

    private TestCluster cluster;
    private Drover serve;
    private WireClient client;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2, 0);
        startRouter();
        router().execute("CREATE TABLE t (k int PRIMARY KEY, v text)", "SELECT create_distributed_table('t', 'k')");
    }

    private void startRouter() throws IOException {
        serve = Drover.start(
                Drover.command("serve", "--catalog", cluster.shard(0).urlWithoutPassword(), "--port", "0")
                        .env("PGPASSWORD", TestServer.PASSWORD)
                        .env("JDK_JAVA_OPTIONS", JAVA_OPTIONS));
    }

    private Endpoint router() {
        return serve.endpoint(TestServer.PASSWORD);
    }

    @BeforeEach
    void connect() throws IOException {
        if (!serve.process().isAlive()) {
            startRouter();
        }
        client = WireClient.connect(router());
    }

    @AfterEach
    void theClientGoesOn() throws IOException {
        try (WireClient same = client) {
            assertThat(outcome(same.query("ROLLBACK; DELETE FROM t"))).isEqualTo(DONE);
        }
    }

    @AfterAll
    void stop() throws Exception {
        serve.close();
        cluster.close();
    }

    /** The SQLSTATE, if there is one. */
    private static String outcome(WireClient sent) throws IOException {
        List<WireMessage> answer = sent.readUntil("Z");
        assertThat(answer).as("the answer of a router that is alive").isNotEmpty();
        return answer.stream()
                .filter(message -> message.type() == 'E')
                .map(error -> error.field('C'))
                .findFirst()
                .orElse(DONE);
    }

    private static String list(int count, String separator, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(Collectors.joining(separator));
    }

    /** Repeats a request until it fails, and returns the SQLSTATE. */
    private String firstFailure(int most, IntConsumer request) throws IOException {
        String outcome = DONE;
        for (int i = 0; i < most && outcome.equals(DONE); i++) {
            request.accept(i);
            outcome = outcome(client.sync());
        }
        return outcome;
    }

    @Test
    void tokens() throws IOException {
        assertThat(outcome(client.query("INSERT INTO t VALUES " + list(41_000, ",", k -> "(" + k + ",'v')"))))
                .isEqualTo(DONE);
        assertThat(outcome(client.query(
                        "SELECT count(*) FROM t WHERE k IN (" + list(124_000, ",", Integer::toString) + ")")))
                .isEqualTo(DONE);
        assertThat(outcome(client.query("SELECT count(*) FROM t WHERE k IN (" + "1,".repeat(2 * MB) + "1)")))
                .isEqualTo(TOO_LARGE);
        assertThat(outcome(client.query("END;".repeat(3 * MB)))).isEqualTo(TOO_LARGE);
    }

    @Test
    void largePlansAreKeptByNoIdleClientAndNoTransaction() throws IOException {
        String insert = "INSERT INTO numbered (k) VALUES " + list(25_000, ",", k -> "(" + k + ")");
        assertThat(
                        outcome(
                                client.query(
                                        "CREATE TABLE numbered (k int, id bigserial); SELECT create_distributed_table('numbered', 'k')")))
                .isEqualTo(DONE);
        List<WireClient> idle = new ArrayList<>();
        try {
            while (idle.size() < 10) {
                idle.add(WireClient.connect(router()));
                assertThat(outcome(idle.getLast().query("BEGIN"))).isEqualTo(DONE);
                assertThat(outcome(idle.getLast()
                                .parse("", insert)
                                .bind("", "")
                                .execute("")
                                .closePortal("")
                                .sync()))
                        .isEqualTo(DONE);
            }
            assertThat(outcome(idle.getLast().query("SELECT currval('numbered_id_seq')")))
                    .isEqualTo(DONE);
        } finally {
            for (WireClient other : idle) {
                other.close();
            }
        }
    }

    @Test
    void messagesJustBelowTheLimit() throws IOException {
        String value = "x".repeat(15 * MB);
        assertThat(outcome(client.query("INSERT INTO t VALUES (1, '" + value + "')")))
                .isEqualTo(DONE);
        assertThat(outcome(client.parse("", "UPDATE t SET v = $1")
                        .bind("", "", value)
                        .execute("")
                        .sync()))
                .isEqualTo(DONE);
        assertThat(outcome(client.query("SELECT count(*) FROM t WHERE v <> '" + value + "'")))
                .isEqualTo(DONE);
    }

    @Test
    void aRowOfCopyData() throws IOException {
        assertThat(copy("1,\"", 14, "\"\n")).isEqualTo(DONE);
        assertThat(copy("2,\"a quote that is never closed", 100, "\n")).isEqualTo(TOO_LARGE);
    }

    private String copy(String start, int megabytes, String end) throws IOException {
        client.query("COPY t FROM STDIN (FORMAT csv)").readUntil("G");
        client.copyData(start);
        for (int i = 0; i < megabytes; i++) {
            client.copyData("x".repeat(MB)).send();
        }
        return outcome(client.copyData(end).copyDone());
    }

    @Test
    void rowsThatAWriteHolds() throws IOException {
        String upsert =
                "INSERT INTO t SELECT n, repeat('x', 100000) FROM generate_series(1, %d) n ON CONFLICT (k) DO UPDATE SET v = excluded.v";
        assertThat(outcome(client.query(upsert.formatted(70)))).isEqualTo(DONE);
        assertThat(outcome(client.query(upsert.formatted(1000)))).isEqualTo(TOO_LARGE);
    }

    @Test
    void preparedStatements() throws IOException {
        String padding = "x".repeat(MB);
        assertThat(firstFailure(200, i -> client.parse("s" + i, "SELECT '" + padding + i + "'")))
                .isEqualTo(TOO_LARGE);
        assertThat(outcome(client.query("DEALLOCATE ALL"))).isEqualTo(DONE);
        assertThat(firstFailure(
                        150,
                        i -> client.parse("s", "SELECT v FROM t WHERE k = 1 AND v = '" + padding + i + "'")
                                .bind("", "s")
                                .execute("")
                                .closeStatement("s")))
                .isEqualTo(DONE);
    }

    @Test
    void portals() throws IOException {
        String value = "x".repeat(MB);
        assertThat(outcome(client.query("BEGIN"))).isEqualTo(DONE);
        client.parse("s", "SELECT length($1::text)");
        assertThat(firstFailure(200, i -> client.bind("p" + i, "s", value))).isEqualTo(TOO_LARGE);
    }

    @Test
    void aValueInAResult() throws IOException {
        assertThat(outcome(client.query("SELECT repeat('x', " + 30 * MB + ")"))).isEqualTo(DONE);
        assertThat(outcome(client.query("SELECT repeat('x', " + 150 * MB + ")")))
                .isEqualTo("53200");
    }
}
