package dev.drover.acceptance.failover;

import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.harness.TestStandby;
import dev.drover.operations.ClusterJobs;
import dev.drover.operations.JobRunner;
import dev.drover.operations.move.PausePoint;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Two shards with a distributed table and a reference table, a proxy that runs jobs, and an ordinary role. */
final class Notes implements AutoCloseable {
    static final String CLERK = "clerk";

    final TestCluster cluster = TestCluster.start(2, 1);
    final Router router;
    final Endpoint admin;
    final Endpoint clerk;
    final Cli cli;
    /** A key of each shard. */
    final int[] keys = new int[2];

    /** Runs on a move's own thread, at each point that it reaches. */
    volatile Consumer<PausePoint> atPausePoint = point -> {};

    private final JobRunner jobs;
    private final List<TestStandby> standbys = new ArrayList<>();

    Notes() throws Exception {
        Endpoint home = cluster.shard(0);
        router = Router.start(RouterConfig.of(DatabaseUrl.parse(home.url())));
        admin = new Endpoint(router.listen(home.host(), 0).getPort(), home.database(), home.user(), home.password());
        clerk = admin.as(CLERK, TestServer.PASSWORD);
        cli = new Cli(admin);
        DatabaseUrl catalog = router.catalog().homeUrl();
        jobs = JobRunner.start(
                catalog, new ClusterJobs(catalog, major -> Optional.empty()), point -> atPausePoint.accept(point));
        admin.execute(
                "CREATE ROLE clerk LOGIN PASSWORD '" + TestServer.PASSWORD + "'",
                "CREATE TABLE note (id int PRIMARY KEY, n int NOT NULL DEFAULT 0)",
                "SELECT create_distributed_table('note', 'id')",
                "CREATE TABLE colour (name text PRIMARY KEY)",
                "SELECT create_reference_table('colour')",
                "GRANT ALL ON note, colour TO clerk",
                "INSERT INTO note SELECT generate_series(1, 40)");
        for (int i = 0; i < keys.length; i++) {
            keys[i] = Integer.parseInt(Objects.requireNonNull(cluster.shard(i).value("SELECT min(id) FROM note")));
        }
    }

    /** An asynchronous one, which Drover doesn't know of yet. It has the shard's latest stamp. */
    TestStandby standby(int shard) throws Exception {
        awaitStamps();
        standbys.add(new TestStandby(cluster, shard, false));
        return standbys.getLast();
    }

    void awaitStamps() throws Exception {
        Await.until(
                () -> cluster.shard(0)
                        .column("SELECT shard_id FROM drover.shard_primary, drover.cluster WHERE stamp = epoch"),
                List.of("1"));
    }

    /** Starts moving a key's slot, with no rollback window, and returns the move's id. */
    String startMove(Object key, String to) throws SQLException {
        return String.valueOf(admin.value("SELECT drover.move_slots('note', slot::text, '" + to
                + "', rollback_window => '0') FROM drover.locate('note', " + key + ")"));
    }

    String write(int shard) {
        return "UPDATE note SET n = n + 1 WHERE id = " + keys[shard];
    }

    String read(int shard) {
        return "SELECT n FROM note WHERE id = " + keys[shard];
    }

    /** A query for the port of the server that answers it. */
    String where(int shard) {
        return "SELECT current_setting('port') FROM note WHERE id = " + keys[shard];
    }

    /** The query's value, or its error. */
    static @Nullable String attempt(Endpoint way, String query) {
        try {
            return way.value(query);
        } catch (SQLException e) {
            return e.getMessage();
        }
    }

    static String portOf(Endpoint server) {
        return Integer.toString(server.port());
    }

    @Override
    public void close() throws IOException, SQLException {
        jobs.close();
        router.close();
        for (TestStandby standby : standbys) {
            standby.close();
        }
        cluster.close();
    }
}
