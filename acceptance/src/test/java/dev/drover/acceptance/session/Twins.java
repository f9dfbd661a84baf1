package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.WireClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** One client on Drover and one on plain PostgreSQL, which are sent the same messages and must answer alike. */
final class Twins implements AutoCloseable {
    /** With three shards, these customers are on the first, the second and the third. */
    static final int ON_S1 = 42;

    static final int ON_S2 = 2;
    static final int ON_S3 = 1;

    private final WireClient drover;
    private final WireClient postgres;
    private final List<String> history = new ArrayList<>();

    Twins(TestCluster cluster) throws IOException {
        this(cluster.router(), cluster.oracle(), Map.of());
    }

    Twins(Endpoint router, Endpoint oracle, Map<String, String> startup) throws IOException {
        drover = WireClient.connect(router, startup);
        postgres = WireClient.connect(oracle, startup);
    }

    WireClient drover() {
        return drover;
    }

    List<String> query(String... queries) throws IOException {
        List<String> last = List.of();
        for (String sql : queries) {
            history.add(sql);
            last = send(client -> client.query(sql));
        }
        return last;
    }

    List<String> extended(String sql) throws IOException {
        history.add(sql);
        return send(c ->
                c.parse("", sql).bind("", "").describePortal("").execute("").sync());
    }

    List<String> send(Consumer<WireClient> messages) throws IOException {
        return send(messages, "ZG");
    }

    /** Compares the answers up to a message of one of these types. */
    List<String> send(Consumer<WireClient> messages, String lastTypes) throws IOException {
        messages.accept(postgres);
        messages.accept(drover);
        List<String> expected = comparable(postgres.transcript(lastTypes));
        assertThat(comparable(drover.transcript(lastTypes)))
                .as("after %s", history.subList(Math.max(0, history.size() - 15), history.size()))
                .isEqualTo(expected);
        return expected;
    }

    /** Reported settings come in no fixed order, and whether a failing statement was described first is no matter. */
    private static List<String> comparable(List<String> transcript) {
        List<String> messages = new ArrayList<>();
        List<String> reports = new ArrayList<>();
        for (String message : transcript) {
            while (message.startsWith("Error") && !messages.isEmpty() && isPreamble(messages.getLast())) {
                messages.removeLast();
            }
            (message.startsWith("ParameterStatus") ? reports : messages).add(message);
        }
        reports.stream().sorted().forEach(messages::add);
        return messages;
    }

    private static boolean isPreamble(String message) {
        return message.startsWith("RowDescription")
                || message.equals("NoData")
                || message.equals("BindComplete")
                || message.equals("ParseComplete");
    }

    @Override
    public void close() throws IOException {
        drover.close();
        postgres.close();
    }
}
