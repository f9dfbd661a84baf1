package dev.drover.router.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/**
 * Where one PostgreSQL database is, and how far to trust the way there. It holds no login, so it is safe to store and
 * to log; {@link DatabaseUrl} adds one.
 *
 * @param sslRootCert a file of PEM certificates, {@code system} for the JVM's trust store, or null
 */
public record ShardAddress(
        String host,
        int port,
        String database,
        SslMode sslMode,
        @Nullable String sslRootCert) {
    public static final String SYSTEM_ROOTS = "system";
    static final int CONNECT_TIMEOUT_SECONDS = 10;

    public ShardAddress {
        if (port < 1 || port > 65_535) {
            throw SqlError.of(SqlState.INVALID_PARAMETER_VALUE, "invalid port number: " + port);
        }
        if (SYSTEM_ROOTS.equals(sslRootCert) && sslMode != SslMode.VERIFY_FULL) {
            throw SqlError.of(SqlState.INVALID_PARAMETER_VALUE, "sslrootcert=system needs sslmode=verify-full");
        }
    }

    /** With libpq's default, TLS if the server offers it. */
    public ShardAddress(String host, int port, String database) {
        this(host, port, database, SslMode.PREFER, null);
    }

    public ShardAddress withDatabase(String other) {
        return new ShardAddress(host, port, other, sslMode, sslRootCert);
    }

    /** Whatever their TLS settings. */
    public boolean isSameDatabase(ShardAddress other) {
        return host.equalsIgnoreCase(other.host) && port == other.port && database.equals(other.database);
    }

    /** At least as strict as the other address, and with its root certificates if it names any. */
    public ShardAddress withTlsOf(ShardAddress other) {
        boolean stricter = other.sslMode.compareTo(SslMode.REQUIRE) >= 0 && other.sslMode.compareTo(sslMode) > 0;
        return new ShardAddress(
                host,
                port,
                database,
                stricter ? other.sslMode : sslMode,
                other.sslRootCert != null ? other.sslRootCert : sslRootCert);
    }

    /** Opens a blocking connection with pgjdbc. */
    public Connection open(String user, @Nullable String password) throws SQLException {
        return open(user, password, new Properties());
    }

    /** Opens a blocking connection with further pgjdbc properties, which win over the defaults set here. */
    public Connection open(String user, @Nullable String password, Properties extra) throws SQLException {
        Properties properties = new Properties();
        properties.setProperty("user", user);
        if (password != null) {
            properties.setProperty("password", password);
        }
        properties.setProperty("ApplicationName", "drover");
        properties.setProperty("connectTimeout", String.valueOf(CONNECT_TIMEOUT_SECONDS));
        properties.setProperty("loginTimeout", String.valueOf(CONNECT_TIMEOUT_SECONDS));
        properties.setProperty("tcpKeepAlive", "true");
        properties.setProperty("sslmode", effectiveSslMode().keyword());
        if (SYSTEM_ROOTS.equals(sslRootCert)) {
            properties.setProperty("sslfactory", DefaultJavaSSLFactory.class.getName());
        } else if (sslRootCert != null) {
            properties.setProperty("sslrootcert", sslRootCert);
        }
        properties.putAll(extra);
        try {
            return Objects.requireNonNull(
                    new Driver().connect("jdbc:postgresql://" + hostAndPort() + "/" + encode(database), properties));
        } catch (SQLException e) {
            // pgjdbc names a server that refuses, but not one that is silent or unknown.
            boolean unnamed = SqlState.CANNOT_CONNECT.code().equals(e.getSQLState())
                    && !String.valueOf(e.getMessage()).contains(hostAndPort());
            throw unnamed ? new SQLException(hostAndPort() + ": " + e.getMessage(), e.getSQLState(), e.getCause()) : e;
        }
    }

    /** As in libpq, naming a root certificate makes {@code require} check it. */
    SslMode effectiveSslMode() {
        return sslMode == SslMode.REQUIRE && sslRootCert != null ? SslMode.VERIFY_CA : sslMode;
    }

    public String hostAndPort() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }

    /** A URL without a login, which {@link DatabaseUrl#parse} reads back to an equal address. */
    @Override
    public String toString() {
        String url = "postgresql://" + hostAndPort() + "/" + encode(database);
        if (sslMode == SslMode.PREFER && sslRootCert == null) {
            return url;
        }
        return url + "?sslmode=" + sslMode.keyword()
                + (sslRootCert == null ? "" : "&sslrootcert=" + encode(sslRootCert));
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }
}
