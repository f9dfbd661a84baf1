package dev.drover.acceptance.harness;

import dev.drover.operations.failover.AddReplica;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.postgres.PostgresServer;
import dev.drover.server.postgres.Standby;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A real standby of one of a test cluster's shards. Making it restarts that shard's server. */
public final class TestStandby implements AutoCloseable {
    private static final Map<String, String> FAST =
            Map.of("fsync", "off", "shared_buffers", "32MB", "jit", "off", "dynamic_shared_memory_type", "mmap");

    private final Path folder = Files.createTempDirectory("drover-test-");
    private final TestServer primary;
    private final Endpoint shard;
    private final String name;
    private final Standby standby;
    private int port = PostgresServer.freePort();

    /** With {@code synchronous}, the shard's commits wait for it. */
    public TestStandby(TestCluster cluster, int shardIndex, boolean synchronous) throws Exception {
        primary = cluster.server(shardIndex);
        shard = cluster.shard(shardIndex);
        name = "s" + (shardIndex + 1);
        primary.stop();
        standby = new Standby(
                TestServer.BINARIES,
                Objects.requireNonNull(primary.log().getParent()),
                folder,
                TestServer.SUPERUSER,
                TestServer.PASSWORD);
        primary.restartWith(
                Map.of("wal_keep_size", "256MB", "synchronous_standby_names", synchronous ? Standby.NAME : ""));
        standby.start(port, primary.port(), FAST);
        catchUp();
    }

    /** The admin's way in. */
    public Endpoint endpoint() {
        return new Endpoint(port, shard.database(), shard.user(), shard.password());
    }

    public String address() {
        return DatabaseUrl.parse(endpoint().url()).toString();
    }

    /** Makes it known as a replica, and waits until a router has seen it follow. */
    public TestStandby add(Endpoint home) throws Exception {
        AddReplica.run(
                DatabaseUrl.parse(home.url()),
                name,
                DatabaseUrl.parse(address()).address());
        Await.until(() -> home.column("SELECT state FROM drover.replicas WHERE port = " + port), List.of("streaming"));
        return this;
    }

    public void catchUp() throws Exception {
        String position = shard.value("SELECT pg_current_wal_flush_lsn()");
        Await.until(() -> endpoint().value("SELECT pg_last_wal_replay_lsn() >= '" + position + "'"), "t");
    }

    public void pause() throws Exception {
        asSuperuser("SELECT pg_wal_replay_pause()");
        Await.until(() -> endpoint().value("SELECT pg_get_wal_replay_pause_state()"), "paused");
    }

    public void resume() throws SQLException {
        asSuperuser("SELECT pg_wal_replay_resume()");
    }

    public void promote() throws SQLException {
        asSuperuser("SELECT pg_promote()");
    }

    /** A power cut at the primary, and a promotion. */
    public void takeOver() throws IOException, SQLException {
        primary.kill();
        promote();
    }

    public void stop() throws IOException {
        standby.close();
    }

    /** Starts it again, there, and with nobody to follow. */
    public void restartOn(int newPort) throws IOException {
        stop();
        port = newPort;
        standby.server().start(port, FAST);
    }

    public void follow() throws IOException {
        standby.start(port, primary.port(), FAST);
    }

    private void asSuperuser(String sql) throws SQLException {
        endpoint().as(TestServer.SUPERUSER, TestServer.PASSWORD).execute(sql);
    }

    @Override
    public void close() throws IOException {
        standby.server().kill();
        PostgresServer.deleteTree(folder);
    }
}
