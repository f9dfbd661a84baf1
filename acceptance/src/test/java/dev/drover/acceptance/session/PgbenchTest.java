package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import java.util.List;
import org.junit.jupiter.api.Test;

class PgbenchTest {
    private static final int CLIENTS = 6;
    private static final int EACH = 100;

    @Test
    void everyProtocolModeRunsAndTheBalancesAddUp() throws Exception {
        try (TestCluster cluster = TestCluster.start(2)) {
            Endpoint router = cluster.router();
            router.pgbench("-i", "-I", "dt").run().orFail();
            router.execute(
                    "SELECT create_distributed_table('pgbench_accounts', 'aid')",
                    "SELECT create_distributed_table('pgbench_history', 'aid')",
                    "SELECT create_distributed_table('pgbench_tellers', 'tid')",
                    "SELECT create_distributed_table('pgbench_branches', 'bid')");
            router.pgbench("-i", "-I", "gvp", "-s", "2").run().orFail();
            for (int shard = 0; shard < 2; shard++) {
                assertThat(Integer.parseInt(cluster.shard(shard).value("SELECT count(*) FROM pgbench_accounts")))
                        .isBetween(95_000, 105_000);
            }

            List<String> modes = List.of("simple", "extended", "prepared");
            for (String mode : modes) {
                for (String script : List.of("select-only", "tpcb-like")) {
                    String report = router.pgbench("-n", "-M", mode, "-b", script, "-c", "" + CLIENTS, "-t", "" + EACH)
                            .run()
                            .orFail()
                            .out();
                    assertThat(report).contains("processed: " + CLIENTS * EACH + "/" + CLIENTS * EACH);
                }
            }

            assertThat(router.value("SELECT count(*) FROM pgbench_history"))
                    .isEqualTo("" + CLIENTS * EACH * modes.size());
            assertThat(router.value("SELECT sum(delta) FROM pgbench_history"))
                    .isEqualTo(router.value("SELECT sum(abalance) FROM pgbench_accounts"))
                    .isEqualTo(router.value("SELECT sum(tbalance) FROM pgbench_tellers"))
                    .isEqualTo(router.value("SELECT sum(bbalance) FROM pgbench_branches"));
        }
    }
}
