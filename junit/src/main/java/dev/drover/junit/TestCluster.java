package dev.drover.junit;

import dev.drover.jdbc.DroverDataSource;
import dev.drover.operations.HealthProbe;
import dev.drover.operations.JobRunner;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.dev.DevCluster;
import dev.drover.server.postgres.PostgresBinaries;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * PostgreSQL servers in a temporary folder, a proxy, and an ordinary role that may create tables. PostgreSQL is taken
 * from the folder in {@code DROVER_PG_BIN}, or else found as {@code drover dev} finds it.
 */
public final class TestCluster implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TestCluster.class);
    private static final Map<List<Object>, TestCluster> SHARED = new HashMap<>();
    private static final int MAX_SHARDS = 64;
    private static final Duration MOVE_LIMIT = Duration.ofMinutes(5);
    private static final Duration MOVE_POLL = Duration.ofMillis(50);
    private static final Set<String> UNFINISHED = Set.of("waiting", "running", "serving");
    private static final String USER = "app";

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final String password = UUID.randomUUID().toString();
    private final DevCluster servers;
    private final DatabaseUrl home;
    private final DatabaseUrl proxy;
    private final DroverDataSource proxied;
    private final DroverDataSource embedded;

    /** Starts a cluster of the caller's own, to be closed by it. */
    public TestCluster(int shards) {
        if (shards < 1 || shards > MAX_SHARDS) {
            throw new IllegalArgumentException("a test cluster has 1 to " + MAX_SHARDS + " shards, not " + shards);
        }
        boolean started = false;
        try {
            Path folder = Files.createTempDirectory("drover-test-");
            parts.push(() -> PostgresServer.deleteTree(folder));
            servers = keep(new DevCluster(folder, LOG::info));
            String given = System.getenv("DROVER_PG_BIN");
            PostgresBinaries postgres = servers.findPostgres(given == null || given.isBlank() ? null : Path.of(given));
            home = servers.start(postgres, Optional.of(shards));
            Router router = keep(Router.start(RouterConfig.of(home)));
            keep(JobRunner.start(home, major -> PostgresBinaries.dumpPrograms(List.of(postgres.folder()), major)));
            keep(HealthProbe.start(home));
            int port = router.listen(PostgresServer.HOST, 0).getPort();
            proxy = home.at(
                    new ShardAddress(PostgresServer.HOST, port, home.address().database()));
            createUser();
            proxied = keep(new DroverDataSource(proxyUrl(), USER, password));
            embedded = keep(new DroverDataSource(inProcessUrl(), USER, password));
            started = true;
        } catch (IOException e) {
            throw new UncheckedIOException("could not start a test cluster: " + e.getMessage(), e);
        } finally {
            if (!started) {
                close();
            }
        }
    }

    /** The JVM's one cluster of this name and size, started at the first call. */
    public static synchronized TestCluster shared(String name, int shards) {
        return SHARED.computeIfAbsent(List.of(name, shards), wanted -> {
            TestCluster cluster = new TestCluster(shards);
            Runtime.getRuntime().addShutdownHook(new Thread(cluster::close, "drover-test-cluster"));
            return cluster;
        });
    }

    /** A {@code jdbc:postgresql:} URL of the proxy. */
    public String proxyUrl() {
        return url("postgresql", proxy);
    }

    /** A {@code jdbc:drover:} URL, which runs a router in this process. */
    public String inProcessUrl() {
        return url("drover", home);
    }

    public String user() {
        return USER;
    }

    public String password() {
        return password;
    }

    /** Connections as {@link #user}, which follow key scopes. */
    public DataSource dataSource(boolean inProcess) {
        return inProcess ? embedded : proxied;
    }

    /** A superuser's connection through the proxy, as for {@code CREATE EXTENSION}. */
    public Connection connectAsAdmin() throws SQLException {
        return proxy.open();
    }

    public List<String> shards() {
        try (AdminSession admin = catalog()) {
            return admin.column("SELECT name FROM drover.shards ORDER BY id");
        }
    }

    /** The name of the shard that owns the key. */
    public String shardOf(String table, Object key) {
        try (AdminSession admin = catalog()) {
            return admin.value("SELECT shard FROM drover.locate(?::regclass, ?::text)", table, key.toString());
        }
    }

    /** Moves the key's slot, with every key in it, and returns when the move has cleaned up. Work can go on meanwhile. */
    public void move(String table, Object key, String toShard) {
        try (AdminSession admin = catalog()) {
            String slot = admin.value("SELECT slot FROM drover.locate(?::regclass, ?::text)", table, key.toString());
            move(admin, table, slot, toShard);
        }
    }

    /** The same for slots and ranges of them, such as {@code 0-1023,2048}. */
    public void moveSlots(String table, String slots, String toShard) {
        try (AdminSession admin = catalog()) {
            move(admin, table, slots, toShard);
        }
    }

    /** Shuts a shard's server down. It starts again when the result is closed. */
    public Outage stop(String shard) {
        try {
            servers.stop(shard);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return () -> servers.restart(shard);
    }

    /** A shard's being down. */
    public interface Outage extends AutoCloseable {
        @Override
        void close() throws IOException;
    }

    /** Has a client closed before the cluster is, so that it doesn't report the shards' going as an outage. */
    public synchronized void closeFirst(AutoCloseable client) {
        parts.push(client);
    }

    @Override
    public synchronized void close() {
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                LOG.warn("Could not stop a part of the test cluster", e);
            }
        }
    }

    private static void move(AdminSession admin, String table, String slots, String toShard) {
        long deadline = System.nanoTime() + MOVE_LIMIT.toNanos();
        for (String id : admin.column(
                "SELECT drover.move_slots(?::regclass, ?, ?, rollback_window => '0')", table, slots, toShard)) {
            String state;
            do {
                LockSupport.parkNanos(MOVE_POLL.toNanos());
                state = admin.value("SELECT state FROM drover.moves WHERE id = ?::bigint", id);
            } while (UNFINISHED.contains(state) && System.nanoTime() - deadline < 0);
            if (!state.equals("done")) {
                throw new IllegalStateException(admin.value(
                        "SELECT format('move %s is %s, at step %s: %s', id, state, step, message)"
                                + " FROM drover.moves WHERE id = ?::bigint",
                        id));
            }
        }
    }

    /** Reads tables' names as the tests' role does. */
    private AdminSession catalog() {
        AdminSession admin = AdminSession.open(home, 0);
        admin.execute("SET search_path = " + USER + ", public");
        return admin;
    }

    private void createUser() {
        try (AdminSession admin = AdminSession.open(proxy, 0)) {
            admin.execute("CREATE ROLE " + USER + " LOGIN PASSWORD '" + password + "'");
            admin.execute("GRANT CREATE ON DATABASE " + home.address().database() + " TO " + USER);
            admin.execute("GRANT CREATE ON SCHEMA public TO " + USER);
        }
    }

    private <T extends AutoCloseable> T keep(T part) {
        parts.push(part);
        return part;
    }

    private static String url(String scheme, DatabaseUrl to) {
        return "jdbc:" + scheme + "://" + to.address().hostAndPort() + "/"
                + to.address().database();
    }
}
