package dev.drover.jdbc;

import dev.drover.planner.SqlError;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.memory.MemoryEndpoint;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The router in this process for one catalog and login. It runs for as long as a connection or a data source holds it.
 * The password is part of what finds it, so whoever gets it has shown the password that the catalog accepted.
 */
final class SharedRouter {
    private static final Map<RouterConfig, SharedRouter> HELD = new ConcurrentHashMap<>();

    private record Running(Router router, MemoryEndpoint endpoint) {}

    private final RouterConfig config;
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable Running running;
    /** Changed only inside the map's compute. */
    private int holders;

    private SharedRouter(RouterConfig config) {
        this.config = config;
    }

    /** To be released once. The router starts with its first connection. */
    static SharedRouter hold(RouterConfig config) {
        return HELD.compute(config, (unused, known) -> {
            SharedRouter shared = known == null ? new SharedRouter(config) : known;
            shared.holders++;
            return shared;
        });
    }

    /** A connection that holds the router until it is closed. */
    static Connection connect(JdbcUrl url) throws SQLException {
        SharedRouter shared = hold(url.router());
        try {
            return ScopedSocket.adopt(shared.open(url.session()), shared::release);
        } catch (SQLException | RuntimeException | LinkageError e) {
            shared.release();
            throw e;
        }
    }

    private Connection open(Properties session) throws SQLException {
        Running started = start();
        return started.endpoint()
                .open(
                        started.router().catalog().current().database(),
                        config.catalog().role(),
                        "",
                        session);
    }

    private Running start() throws SQLException {
        lock.lock();
        try {
            if (running == null) {
                Router router = Router.start(config);
                running = new Running(router, new MemoryEndpoint(router::connectAsOwnRole));
            }
            return running;
        } catch (SqlError e) {
            throw Failures.toSqlException(e);
        } finally {
            lock.unlock();
        }
    }

    /** The last holder waits here until the router has stopped. */
    void release() {
        if (HELD.computeIfPresent(config, (unused, shared) -> --shared.holders == 0 ? null : shared) != null) {
            return;
        }
        boolean interrupted = Thread.interrupted();
        lock.lock();
        try {
            if (running != null) {
                running.endpoint().close();
                running.router().close();
            }
        } finally {
            lock.unlock();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
