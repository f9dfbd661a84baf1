package dev.drover.router.commit;

import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One blocking connection to each shard as the router's own role, made when needed. Every wait on it is short. */
final class AdminConnections implements AutoCloseable {
    private static final int TIMEOUT_SECONDS = 3;

    @FunctionalInterface
    interface Work<T> {
        T run(Connection connection) throws SQLException;
    }

    @FunctionalInterface
    interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    private final Supplier<Map<Shard, DatabaseUrl>> shards;
    private final Map<Integer, Slot> slots = new ConcurrentHashMap<>();
    private volatile boolean closed;

    AdminConnections(Supplier<Map<Shard, DatabaseUrl>> shards) {
        this.shards = shards;
    }

    /** The cluster's shards now. Connections to any others are closed. */
    Set<Integer> shardIds() {
        Set<Integer> ids = shards.get().keySet().stream().map(Shard::id).collect(Collectors.toSet());
        slots.forEach((id, slot) -> {
            if (!ids.contains(id)) {
                slot.closeIfIdle();
            }
        });
        return ids;
    }

    /** Runs work on the shard's shared connection. The work must not call this again. */
    <T> T call(int shardId, Work<T> work) throws SQLException {
        DatabaseUrl url = url(shardId);
        Slot slot = slots.computeIfAbsent(shardId, id -> new Slot());
        try {
            if (closed || !slot.lock.tryLock(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
                throw new SQLException("no connection to " + url + " is free", SqlState.CANNOT_CONNECT.code());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SQLException("the router is stopping", SqlState.ADMIN_SHUTDOWN.code(), e);
        }
        try {
            return work.run(slot.connectionTo(url));
        } finally {
            slot.lock.unlock();
            if (closed) {
                slot.closeIfIdle();
            }
        }
    }

    /** A connection that the caller closes. */
    Connection open(int shardId) throws SQLException {
        return open(url(shardId));
    }

    private DatabaseUrl url(int shardId) throws SQLException {
        return shards.get().entrySet().stream()
                .filter(entry -> entry.getKey().id() == shardId)
                .findAny()
                .orElseThrow(() -> new SQLException("there is no shard with the id " + shardId))
                .getValue();
    }

    private static Connection open(DatabaseUrl url) throws SQLException {
        Properties properties = new Properties();
        for (String timeout : List.of("connectTimeout", "loginTimeout", "socketTimeout")) {
            properties.setProperty(timeout, String.valueOf(TIMEOUT_SECONDS));
        }
        properties.setProperty("ApplicationName", "drover commit");
        properties.setProperty(
                "options",
                "-c search_path=pg_catalog,pg_temp -c lock_timeout=250ms -c synchronous_commit=on -c jit=off"
                        + " -c default_transaction_isolation=read\\ committed -c default_transaction_read_only=off"
                        + " -c idle_in_transaction_session_timeout=1min");
        return url.open(properties);
    }

    static <T> List<T> query(Connection connection, RowReader<T> reader, String sql, Object... parameters)
            throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql);
                ResultSet rows = bind(statement, parameters).executeQuery()) {
            List<T> read = new ArrayList<>();
            while (rows.next()) {
                read.add(reader.read(rows));
            }
            return read;
        }
    }

    /** Returns the number of rows changed. */
    static int update(Connection connection, String sql, Object... parameters) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            return bind(statement, parameters).executeUpdate();
        }
    }

    private static PreparedStatement bind(PreparedStatement statement, Object... parameters) throws SQLException {
        for (int i = 0; i < parameters.length; i++) {
            statement.setObject(i + 1, parameters[i]);
        }
        return statement;
    }

    @Override
    public void close() {
        closed = true;
        slots.values().forEach(Slot::closeIfIdle);
    }

    private static final class Slot {
        final ReentrantLock lock = new ReentrantLock(true);
        private @Nullable DatabaseUrl url;
        private @Nullable Connection connection;

        Connection connectionTo(DatabaseUrl wanted) throws SQLException {
            if (connection != null && !connection.isClosed() && wanted.equals(url)) {
                return connection;
            }
            closeIfIdle();
            Connection opened = open(wanted);
            url = wanted;
            connection = opened;
            return opened;
        }

        void closeIfIdle() {
            if (!lock.tryLock()) {
                return;
            }
            try {
                if (connection != null) {
                    connection.close();
                }
            } catch (SQLException alreadyBroken) {
                // It is gone either way.
            } finally {
                connection = null;
                lock.unlock();
            }
        }
    }
}
