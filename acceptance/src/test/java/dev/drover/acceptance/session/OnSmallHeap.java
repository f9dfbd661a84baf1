package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.commands.Drover;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.harness.WireClient;
import dev.drover.acceptance.harness.WireMessage;
import java.io.IOException;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;

/** Two shards with a table t, and a router that exits if its heap runs out. */
@Tag("soak")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class OnSmallHeap {
    static final int MB = 1 << 20;
    static final String TOO_LARGE = "54000";
    static final String TOO_COMPLEX = "54001";
    static final String NO_ROOM = "53200";
    static final String DEADLOCK = "40P01";
    static final String DONE = "";

    private final int heapMegabytes;
    TestCluster cluster;
    private Drover serve;
    WireClient client;

    OnSmallHeap(int heapMegabytes) {
        this.heapMegabytes = heapMegabytes;
    }

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2, 0);
        serve = startRouter(heapMegabytes);
        router().execute("CREATE TABLE t (k int PRIMARY KEY, v text)", "SELECT create_distributed_table('t', 'k')");
    }

    Drover startRouter(int megabytes) throws IOException {
        return Drover.start(
                Drover.command("serve", "--catalog", cluster.shard(0).urlWithoutPassword(), "--port", "0")
                        .env("PGPASSWORD", TestServer.PASSWORD)
                        .env("JDK_JAVA_OPTIONS", "-XX:+ExitOnOutOfMemoryError -Xmx" + megabytes + "m"));
    }

    Endpoint router() {
        return serve.endpoint(TestServer.PASSWORD);
    }

    @BeforeEach
    void connect() throws IOException {
        if (!serve.process().isAlive()) {
            serve = startRouter(heapMegabytes);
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
    static String outcome(WireClient sent) throws IOException {
        List<WireMessage> answer = sent.readUntil("Z");
        assertThat(answer).as("the answer of a router that is alive").isNotEmpty();
        return answer.stream()
                .filter(message -> message.type() == 'E')
                .map(error -> error.field('C'))
                .findFirst()
                .orElse(DONE);
    }

    static String list(int count, String separator, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(Collectors.joining(separator));
    }
}
