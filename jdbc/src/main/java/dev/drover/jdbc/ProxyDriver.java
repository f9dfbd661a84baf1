package dev.drover.jdbc;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;

/**
 * pgjdbc, for a pool with a proxy's {@code jdbc:postgresql:} URL. Its connections to a router follow key scopes from the
 * start, so the pool has none that doesn't. Connections to other servers are pgjdbc's as they come.
 */
public final class ProxyDriver extends Driver {
    static {
        // HikariCP warns of a driver that DriverManager doesn't list.
        try {
            DriverManager.registerDriver(new ProxyDriver());
        } catch (SQLException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    @Override
    public @Nullable Connection connect(String url, @Nullable Properties properties) throws SQLException {
        // It asks only after pgjdbc has failed, and a second try would double each time-out and each wrong password.
        if (StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass()
                == DriverManager.class) {
            return null;
        }
        Connection connection = super.connect(url, properties);
        return connection != null && ScopedSocket.leadsToRouter(connection)
                ? ScopedSocket.adopt(connection, () -> {})
                : connection;
    }
}
