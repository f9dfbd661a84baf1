package dev.drover.jdbc;

import dev.drover.router.RouterConfig;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.logging.Logger;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;

/**
 * Connections that follow key scopes, for a {@code jdbc:drover:} URL or a proxy's {@code jdbc:postgresql:} URL. With the
 * first it keeps the router running until {@link #close}, and its connections are cheap enough to need no pool.
 */
public final class DroverDataSource implements DataSource, AutoCloseable {
    private final Properties properties = new Properties();
    private final Map<RouterConfig, SharedRouter> held = new HashMap<>();
    private volatile String url = "";
    private volatile @Nullable PrintWriter logWriter;
    private volatile boolean closed;

    /** For tools that call the setters. */
    public DroverDataSource() {}

    public DroverDataSource(String url, String user, String password) {
        setUrl(url);
        setUser(user);
        setPassword(password);
    }

    public void setUrl(String url) {
        this.url = url;
    }

    public void setUser(String user) {
        setProperty("user", user);
    }

    /** The name that Spring and HikariCP use for {@link #setUser}. */
    public void setUsername(String user) {
        setUser(user);
    }

    public void setPassword(String password) {
        setProperty("password", password);
    }

    /** Any option that the URL could have. */
    public void setProperty(String name, String value) {
        properties.setProperty(name, value);
    }

    @Override
    public Connection getConnection() throws SQLException {
        return connect(properties);
    }

    @Override
    public Connection getConnection(String user, @Nullable String password) throws SQLException {
        Properties other = new Properties();
        other.putAll(properties);
        other.setProperty("user", user);
        other.compute("password", (name, own) -> password);
        return connect(other);
    }

    private Connection connect(Properties options) throws SQLException {
        if (closed) {
            throw new SQLException("This DroverDataSource has been closed", "08003");
        }
        if (!url.startsWith(JdbcUrl.PREFIX)) {
            Connection toProxy = new Driver().connect(url, options);
            if (toProxy == null) {
                throw new SQLException("A DroverDataSource needs a jdbc:drover:// or jdbc:postgresql:// URL", "22023");
            }
            return ScopedSocket.adopt(toProxy, () -> {});
        }
        JdbcUrl parsed = JdbcUrl.parse(url, options);
        Connection connection = SharedRouter.connect(parsed);
        synchronized (held) {
            if (!closed) {
                held.computeIfAbsent(parsed.router(), SharedRouter::hold);
            }
        }
        return connection;
    }

    /** Refuses new connections. The router stops as soon as nothing else uses it. */
    @Override
    public void close() {
        List<SharedRouter> routers;
        synchronized (held) {
            closed = true;
            routers = List.copyOf(held.values());
            held.clear();
        }
        routers.forEach(SharedRouter::release);
    }

    @Override
    public int getLoginTimeout() {
        return Integer.parseInt(properties.getProperty("loginTimeout", "0"));
    }

    @Override
    public void setLoginTimeout(int seconds) {
        setProperty("loginTimeout", Integer.toString(seconds));
    }

    @Override
    public @Nullable PrintWriter getLogWriter() {
        return logWriter;
    }

    @Override
    public void setLogWriter(@Nullable PrintWriter writer) {
        logWriter = writer;
    }

    @Override
    public Logger getParentLogger() throws SQLFeatureNotSupportedException {
        return new DroverDriver().getParentLogger();
    }

    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
        if (!isWrapperFor(type)) {
            throw new SQLException("A DroverDataSource is no " + type.getName());
        }
        return type.cast(this);
    }

    @Override
    public boolean isWrapperFor(Class<?> type) {
        return type.isInstance(this);
    }
}
