package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.login.Certificate;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class ServeTest {
    private static TestCluster cluster;
    private static Drover serving;
    private static Endpoint router;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(2, 0);
        serving = Drover.serve(cluster.shard(0));
        router = serving.endpoint(TestServer.PASSWORD);
        router.execute("CREATE TABLE \"Notes\" (who text)", "SELECT create_distributed_table('\"Notes\"', 'who')");
    }

    @AfterAll
    static void stop() throws Exception {
        serving.close();
        cluster.close();
    }

    @Test
    void aSecondRouterServesTheSameClusterOverTlsAndLeavesItOnSigterm(@TempDir Path dir) throws Exception {
        Certificate.create(dir, "router");
        Path config = Files.writeString(
                dir.resolve("drover.conf"), "tls_certificate = router.crt\ntls_key = router.key\nrequire_tls = on\n");
        try (Drover second = Drover.serve(cluster.shard(0), "--config", config.toString())) {
            assertThat(second.readyUrl()).doesNotContain(TestServer.PASSWORD);
            Endpoint other = second.endpoint(TestServer.PASSWORD);
            assertThatThrownBy(() -> other.connect(Map.of("sslmode", "disable")))
                    .hasMessageContaining("TLS");
            try (Connection connection = other.connect(Map.of("sslmode", "require"))) {
                router.execute("CREATE TABLE later (n int)", "SELECT create_distributed_table('later', 'n')");
                Sql.execute(connection, "INSERT INTO later VALUES (1), (2), (3), (4), (5)");
                assertThat(router.value("SELECT sum(n) FROM later")).isEqualTo("15");
                assertThat(Drover.json(call("status")).get("routers")).hasSize(2);
                assertThat(second.stop()).isZero();
            }
            assertThat(router.value("SELECT count(*) FROM drover.routers")).isEqualTo("1");
        }
    }

    @Test
    void statusShowsAShardThatIsDown() throws Exception {
        assertThat(call("status").run().orFail().out())
                .containsPattern("s2 .* up ")
                .containsPattern("\"Notes\" +distributed +who")
                .contains("Transactions in doubt: none");
        cluster.server(1).stop();
        try {
            JsonNode shards = Drover.json(call("status")).get("shards");
            assertThat(shards.findValuesAsString("health")).containsExactly("up", "down");
            assertThat(shards.get(1).get("problem").asString()).contains("refused");
        } finally {
            cluster.server(1).start();
        }
    }

    @Test
    void locateTakesAKeyAsItIs() throws Exception {
        String key = "@Zoë O'Neil";
        assertThat(Drover.json(call("locate", "--table", "\"Notes\"", "--key", key))
                        .get("slot")
                        .asString())
                .isEqualTo(cluster.shard(0).value("SELECT hashtextextended('@Zoë O''Neil', 1146244950) & 4095"));

        Command.Result missing =
                call("locate", "--table", "nothing", "--key", "1", "--json").run();
        assertThat(missing.status()).isEqualTo(1);
        assertThat(missing.err()).isEqualTo("error: relation \"nothing\" does not exist\n");
        assertThat(missing.out()).contains("42P01");
    }

    @Test
    void userAddGivesOnePasswordOnEveryShard() throws Exception {
        String name = "Ann \"; --";
        call("user", "add", name).input("it's ä secret \r\n").run().orFail();
        assertThat(router.as(name, "it's ä secret ").value("SELECT current_user"))
                .isEqualTo(name);

        call("user", "add", name).env("DROVER_NEW_PASSWORD", "second").run().orFail();
        assertThat(router.as(name, "second").value("SELECT current_user")).isEqualTo(name);
        assertThat(cluster.shard(1).as(name, "second").value("SELECT current_user"))
                .isEqualTo(name);
        assertThatThrownBy(() -> router.as(name, "second").execute("SELECT drover.add_shard('x', 'postgresql://x/x')"))
                .hasMessageContaining("permission denied");

        assertThat(call("user", "add", "bob").run().err()).contains("the password is empty");
    }

    private static Command call(String... arguments) {
        return Drover.command(arguments).env("DROVER_URL", router.url());
    }
}
