package dev.drover.acceptance.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.memory.MemoryEndpoint;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A whole router that requires TLS, and an ordinary role made through it. */
class RouterLoginTest {
    private static TestCluster cluster;
    private static Router router;
    private static Endpoint alice;

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        cluster = TestCluster.start(2);
        router = Router.start(RouterConfig.of(DatabaseUrl.parse(cluster.shard(0).url()))
                .withTls(Certificate.create(folder, "router").tls(), true));
        alice = new Endpoint(
                router.listen("127.0.0.1", 0).getPort(), cluster.router().database(), "alice", "sésame");
        cluster.router()
                .execute(
                        "CREATE TABLE note (id int PRIMARY KEY, author name DEFAULT current_user)",
                        "SELECT create_distributed_table('note', 'id')",
                        "CREATE ROLE alice LOGIN PASSWORD 'sésame'",
                        "GRANT SELECT, INSERT ON note TO alice");
    }

    @AfterAll
    static void stop() throws Exception {
        router.close();
        cluster.close();
    }

    @Test
    void onlyTlsAndTheRightPasswordGetIn() throws Exception {
        assertThat(alice.psql("-d", "channel_binding=require", "-Atc", "SELECT current_user")
                        .run()
                        .orFail()
                        .out())
                .isEqualTo("alice\n");
        assertThatThrownBy(() -> alice.connect(Map.of("sslmode", "disable"))).hasMessageContaining("only TLS");
        assertThatThrownBy(alice.as("alice", "sesame")::connect).hasMessageContaining("password authentication failed");
    }

    @Test
    void aPasswordThatWasChangedOrHasExpiredNoLongerWorks() throws Exception {
        cluster.router().execute("CREATE ROLE bob LOGIN PASSWORD 'old'", "ALTER ROLE bob PASSWORD 'new'");
        assertThatThrownBy(alice.as("bob", "old")::connect).hasMessageContaining("password authentication failed");
        assertThat(alice.as("bob", "new").value("SELECT current_user")).isEqualTo("bob");
        cluster.router().execute("ALTER ROLE bob VALID UNTIL '2001-01-01'");
        assertThatThrownBy(alice.as("bob", "new")::connect).hasMessageContaining("password authentication failed");
    }

    @Test
    void aClientInMemoryGetsTheSameRouterAsOneOverTcp() throws Exception {
        try (MemoryEndpoint memory = new MemoryEndpoint(router::connectInMemory);
                Connection inMemory = memory.open(alice.database(), alice.user(), alice.password(), new Properties());
                Connection overTcp = alice.connect()) {
            Sql.execute(inMemory, "INSERT INTO note (id) SELECT generate_series(1, 20000)");
            assertThat(answers(inMemory)).isEqualTo(answers(overTcp)).contains("[[20000, alice]]", "42501", "23505");
        }
    }

    private static List<String> answers(Connection connection) {
        List<String> answers = new ArrayList<>();
        for (String query : List.of(
                "SELECT count(*), min(author::text) FROM note",
                "SELECT * FROM note ORDER BY id",
                "DELETE FROM note RETURNING id",
                "INSERT INTO note VALUES (1) RETURNING id")) {
            try {
                answers.add(Sql.rows(connection, query).toString());
            } catch (SQLException e) {
                answers.add(e.getSQLState());
            }
        }
        return answers;
    }
}
