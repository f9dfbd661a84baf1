package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.fail;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Tests on the shop, spread over three shards. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class OnShop {
    TestCluster cluster;

    /** A further router, with settings of its own. */
    record Extra(Router router, Endpoint endpoint) implements AutoCloseable {
        @Override
        public void close() {
            router.close();
        }
    }

    @BeforeAll
    void startCluster() throws Exception {
        cluster = TestCluster.start(3);
        cluster.loadShop();
    }

    @AfterAll
    void stopCluster() throws Exception {
        cluster.close();
    }

    Extra startRouter(UnaryOperator<RouterConfig> change) {
        Endpoint home = cluster.shard(0);
        RouterConfig config = RouterConfig.of(DatabaseUrl.parse(home.url())).withThreads(1);
        Router router = Router.start(change.apply(config));
        int port = router.listen(home.host(), 0).getPort();
        return new Extra(router, new Endpoint(port, home.database(), home.user(), home.password()));
    }

    /** Waits until so many of the shard's backends meet the condition on pg_stat_activity. */
    void awaitBackends(int shard, String condition, int count) throws SQLException, InterruptedException {
        String sql = "SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND " + condition;
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        try (Connection connection = cluster.shard(shard).connect()) {
            while (!String.valueOf(count).equals(Sql.value(connection, sql))) {
                if (System.nanoTime() > deadline) {
                    fail("never saw " + count + " backends with " + condition);
                }
                Thread.sleep(10);
            }
        }
    }
}
