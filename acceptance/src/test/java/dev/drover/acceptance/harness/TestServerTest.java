package dev.drover.acceptance.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.server.postgres.PostgresServer;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TestServerTest {
    @Test
    void keepsCommittedRowsThroughAKill() throws Exception {
        try (TestServer server = TestServer.lease()) {
            Endpoint database = server.createDatabase("kept");
            database.execute("CREATE TABLE t AS SELECT 7 AS n");
            server.kill();
            assertThatThrownBy(database::connect).hasMessageContaining("refused");
            server.start();
            assertThat(database.psql("-Atc", "TABLE t").run().orFail().out()).isEqualTo("7\n");
        }
    }

    @Test
    void leavesNothingForTheNextLease() throws Exception {
        for (int lease = 0; lease < 2; lease++) {
            try (TestServer server = TestServer.lease()) {
                Endpoint database = server.createDatabase("again");
                database.execute("CREATE ROLE a", "CREATE ROLE b IN ROLE a, pg_monitor", "GRANT a TO admin");
                database.execute("BEGIN", "CREATE TABLE t ()", "PREPARE TRANSACTION 'left'");
                assertThat(database.value("SHOW is_superuser")).isEqualTo(TestServer.MANAGED ? "off" : "on");
            }
        }
    }

    @Test
    void runsBelowAFolderThatOnlyItsOwnerCanEnter(@TempDir Path closed) throws Exception {
        try (PostgresServer server = new PostgresServer(TestServer.BINARIES, closed.resolve("a server"))) {
            server.create("boss", "secret");
            Endpoint endpoint = new Endpoint(PostgresServer.freePort(), "postgres", "boss", "secret");
            server.start(endpoint.port(), Map.of());
            assertThat(endpoint.value("SHOW server_encoding")).isEqualTo("UTF8");
            assertThatThrownBy(endpoint.as("boss", "wrong")::connect).hasMessageContaining("password");
        }
    }
}
