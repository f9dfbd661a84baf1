package dev.drover.jdbc;

import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Objects;
import java.util.Properties;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;

/**
 * The driver for {@code jdbc:drover://catalog-host:5432/database}. Its connections are pgjdbc's own, and lead to a
 * router in this process, which stops when the last of them is closed.
 */
public final class DroverDriver implements Driver {
    static {
        try {
            DriverManager.registerDriver(new DroverDriver());
        } catch (SQLException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    @Override
    public @Nullable Connection connect(String url, @Nullable Properties properties) throws SQLException {
        return acceptsURL(url)
                ? SharedRouter.connect(JdbcUrl.parse(url, Objects.requireNonNullElseGet(properties, Properties::new)))
                : null;
    }

    @Override
    public boolean acceptsURL(String url) {
        return url.startsWith(JdbcUrl.PREFIX);
    }

    @Override
    public DriverPropertyInfo[] getPropertyInfo(String url, @Nullable Properties properties) {
        Properties given = Objects.requireNonNullElseGet(properties, Properties::new);
        return Stream.concat(
                        Stream.of(PGProperty.values()).map(property -> property.toDriverPropertyInfo(given)),
                        Stream.of(JdbcUrl.THREADS, JdbcUrl.POOL_SIZE, JdbcUrl.POOL_WAIT)
                                .map(name -> new DriverPropertyInfo(name, given.getProperty(name))))
                .toArray(DriverPropertyInfo[]::new);
    }

    @Override
    public int getMajorVersion() {
        return 0;
    }

    @Override
    public int getMinorVersion() {
        return 1;
    }

    @Override
    public boolean jdbcCompliant() {
        return false;
    }

    @Override
    public Logger getParentLogger() throws SQLFeatureNotSupportedException {
        throw new SQLFeatureNotSupportedException("Drover logs through SLF4J");
    }
}
