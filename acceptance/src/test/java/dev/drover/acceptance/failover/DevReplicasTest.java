package dev.drover.acceptance.failover;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.dev.DevCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("soak")
class DevReplicasTest {
    @Test
    void aReplicaThatWasPromotedIsTheShardAtTheNextStart(@TempDir Path dir) throws Exception {
        try (DevCluster cluster = new DevCluster(dir, line -> {})) {
            Endpoint primary = endpoint(cluster.start(TestServer.BINARIES, Optional.of(1), 2));
            List<String> ports = primary.column("SELECT port FROM drover.replicas");
            assertThat(ports).hasSize(2);
            new Endpoint(Integer.parseInt(ports.getLast()), primary.database(), primary.user(), primary.password())
                    .execute("SELECT pg_promote()", "CREATE TABLE since_promotion AS SELECT 1 AS n");
        }
        try (DevCluster cluster = new DevCluster(dir, line -> {})) {
            Endpoint primary = endpoint(cluster.start(TestServer.BINARIES, Optional.empty()));
            assertThat(primary.value("SELECT n FROM since_promotion")).isEqualTo("1");
            assertThat(primary.column("SELECT port FROM drover.replicas")).isEmpty();
        }
    }

    private static Endpoint endpoint(DatabaseUrl url) {
        return new Endpoint(
                url.address().port(), url.address().database(), url.role(), Objects.requireNonNull(url.password()));
    }
}
