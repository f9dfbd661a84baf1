package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.ClusterJobs;
import dev.drover.operations.JobRunner;
import dev.drover.operations.LocalShards;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.dev.DemoShards;
import dev.drover.server.dev.Shop;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class DemoShardsTest {
    @Test
    void theDemoGrowsWithoutPgDumpUntilItHasOtherTables() throws Exception {
        try (TestCluster cluster = TestCluster.start(1);
                TestServer spare = TestServer.lease()) {
            ShardAddress address =
                    DatabaseUrl.parse(spare.createDatabase("app").url()).address();
            DatabaseUrl home = DatabaseUrl.parse(cluster.shard(0).url());
            LocalShards ready = new LocalShards() {
                @Override
                public ShardAddress create(String name) {
                    return address;
                }

                @Override
                public void discard(String name) {}
            };
            Shop.load(DatabaseUrl.parse(cluster.router().url()));
            cluster.router().execute("CREATE TABLE visits (page text)");
            Cli cli = new Cli(cluster.router());
            try (JobRunner jobs = JobRunner.start(
                    home, new ClusterJobs(home, major -> Optional.empty(), new DemoShards(ready, home)))) {
                assertThat(cli.run("shard add s2").err()).contains("needs pg_dump");

                cluster.router().execute("DROP TABLE visits");
                cli.run("shard add s2").orFail();
            }
            assertThat(spare.superuser("app").value("SELECT count(*) FROM products"))
                    .isEqualTo("50");
        }
    }
}
