package dev.drover.acceptance.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.FutureTask;
import org.assertj.core.api.SoftAssertions;

/** Runs a client through a router and on one PostgreSQL, as an ordinary role that has a schema to itself. */
final class Comparison {
    private static final String PASSWORD = "test-only-secret";

    interface Client {
        /** A line for each step, which has the word FAILED if the step did. */
        List<String> use(Endpoint database) throws Exception;
    }

    private Comparison() {}

    /** For a client that makes no tables of its own. */
    static Client onItems(Client client) {
        return database -> {
            database.psql().input(resource("items.sql")).run().orFail();
            return client.use(database);
        };
    }

    /** What the client saw. It must leave rows of a table called items on several shards. */
    static List<String> run(TestCluster cluster, String role, Client client) throws Exception {
        cluster.onBoth(
                "CREATE ROLE " + role + " LOGIN PASSWORD '" + PASSWORD + "'",
                "GRANT " + role + " TO CURRENT_USER",
                "CREATE SCHEMA AUTHORIZATION " + role);
        FutureTask<List<String>> onOne =
                new FutureTask<>(() -> client.use(cluster.oracle().as(role, PASSWORD)));
        Thread.startVirtualThread(onOne);
        List<String> seen = client.use(cluster.router().as(role, PASSWORD));
        List<String> expected = onOne.get();

        assertThat(expected.stream().filter(line -> line.contains("FAILED"))).isEmpty();
        assertThat(seen).isNotEmpty().hasSameSizeAs(expected);
        SoftAssertions.assertSoftly(softly -> {
            for (int i = 0; i < seen.size(); i++) {
                softly.assertThat(seen.get(i)).isEqualTo(expected.get(i));
            }
        });
        for (int shard = 0; shard < 2; shard++) {
            assertThat(cluster.shard(shard).value("SELECT count(*) FROM " + role + ".items"))
                    .isNotEqualTo("0");
        }
        return seen;
    }

    static String resource(String name) throws IOException {
        try (InputStream in = Objects.requireNonNull(Comparison.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }
}
