package dev.drover.router.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.net.URLDecoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A {@code postgresql://} URL, with its login apart from its address. No error or text form holds the password.
 *
 * @param guide for a URL that stands for a shard, wherever its primary is
 */
public record DatabaseUrl(
        ShardAddress address,
        @Nullable String user,
        @Nullable String password,
        @Nullable Guide guide) {
    private static final Pattern URL = Pattern.compile(
            "postgres(?:ql)?://(?:(?<user>[^:/?]*)(?::(?<password>[^/]*))?@)?"
                    + "(?:\\[(?<ipv6>[^\\]]+)]|(?<host>[^:/?@]*))(?::(?<port>\\d*))?"
                    + "(?:/(?<dbname>[^?@]*))?(?:\\?(?<query>.*))?",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern HOST = Pattern.compile("[\\w.:-]+");
    private static final List<String> PARTS = List.of("user", "password", "host", "port", "dbname");
    private static final List<String> TLS_PARAMETERS = List.of("sslmode", "sslrootcert");

    private static final Map<String, String> VARIABLES = Map.of(
            "host",
            "PGHOST",
            "port",
            "PGPORT",
            "dbname",
            "PGDATABASE",
            "sslmode",
            "PGSSLMODE",
            "sslrootcert",
            "PGSSLROOTCERT");

    /** Finds one shard's primary, wherever failovers have taken it. */
    public interface Guide {
        ShardAddress address();

        /** A connection to the primary. The guide may end it if that is deposed. */
        Connection open(DatabaseUrl login, Properties properties) throws SQLException;

        /** That of another shard of the cluster, if it leads to the servers that the catalog lists. */
        @Nullable
        Guide of(int shardId);
    }

    public DatabaseUrl(ShardAddress address, @Nullable String user, @Nullable String password) {
        this(address, user, password, null);
    }

    /** Reads a URL as libpq does, for one host over TCP. Anything else is a {@link SqlError} (22023). */
    public static DatabaseUrl parse(String url) {
        return parse(url, Map.of());
    }

    /** The same, where PGHOST, PGPORT, PGDATABASE, PGSSLMODE and PGSSLROOTCERT give what the URL leaves out. */
    public static DatabaseUrl parse(String url, Map<String, String> environment) {
        Map<String, String> parts = parts(url.strip());
        VARIABLES.forEach((part, variable) -> {
            String value = environment.getOrDefault(variable, "");
            if (!value.isEmpty()) {
                parts.putIfAbsent(part, value);
            }
        });
        String host = parts.getOrDefault("host", "localhost");
        String port = parts.getOrDefault("port", "5432");
        if (!HOST.matcher(host).matches() || !port.matches("\\d{1,5}")) {
            throw invalid("it must name one host and port; Unix sockets and lists of hosts aren't supported");
        }
        String database = parts.getOrDefault("dbname", parts.get("user"));
        if (database == null) {
            throw invalid("it names no database");
        }
        String roots = parts.get("sslrootcert");
        SslMode mode = SslMode.parse(
                parts.getOrDefault("sslmode", ShardAddress.SYSTEM_ROOTS.equals(roots) ? "verify-full" : "prefer"));
        return new DatabaseUrl(
                new ShardAddress(host, Integer.parseInt(port), database, mode, roots),
                parts.get("user"),
                parts.get("password"));
    }

    @Override
    public ShardAddress address() {
        return guide == null ? address : guide.address();
    }

    public DatabaseUrl guidedBy(Guide follower) {
        return new DatabaseUrl(address, user, password, follower);
    }

    /** For the server that is at the address now, even if routers refuse it. */
    public DatabaseUrl direct() {
        return new DatabaseUrl(address(), user, password);
    }

    /** The same login at another address. */
    public DatabaseUrl at(ShardAddress other) {
        return new DatabaseUrl(other, user, password);
    }

    /** The same login at a shard. If this URL follows failovers so does the result, however old the listed address is. */
    public DatabaseUrl atShard(int shardId, ShardAddress listed) {
        return new DatabaseUrl(listed, user, password, guide == null ? null : guide.of(shardId));
    }

    /** The role to log in as: like libpq, the operating system's user if the URL names none. */
    public String role() {
        return user != null ? user : System.getProperty("user.name");
    }

    public ShardSecret secret() {
        return new ShardSecret.Password(password != null ? password : "");
    }

    /** Opens a blocking connection with pgjdbc. */
    public Connection open() throws SQLException {
        return open(new Properties());
    }

    /** The same, with further pgjdbc properties. */
    public Connection open(Properties extra) throws SQLException {
        return guide == null ? address.open(role(), password, extra) : guide.open(this, extra);
    }

    @Override
    public String toString() {
        return address().toString();
    }

    private static Map<String, String> parts(String url) {
        Matcher matcher = URL.matcher(url);
        if (!matcher.matches()) {
            throw invalid("its form is wrong");
        }
        Map<String, String> parts = new HashMap<>();
        PARTS.forEach(name -> put(parts, name, matcher.group(name)));
        put(parts, "host", matcher.group("ipv6"));
        String query = matcher.group("query");
        for (String pair : query == null || query.isEmpty() ? new String[0] : query.split("&", -1)) {
            String[] nameAndValue = pair.split("=", 2);
            String name = nameAndValue[0];
            if (nameAndValue.length < 2 || !(PARTS.contains(name) || TLS_PARAMETERS.contains(name))) {
                throw invalid("it may only have the parameters sslmode, sslrootcert, " + String.join(", ", PARTS));
            }
            put(parts, name, nameAndValue[1]);
        }
        return parts;
    }

    private static void put(Map<String, String> parts, String name, @Nullable String encoded) {
        if (encoded == null || encoded.isEmpty()) {
            return;
        }
        try {
            parts.put(name, URLDecoder.decode(encoded.replace("+", "%2B"), UTF_8));
        } catch (IllegalArgumentException quotesTheText) {
            throw invalid("its " + name + " has a % that starts no escape");
        }
    }

    private static SqlError invalid(String reason) {
        return SqlError.of(SqlState.INVALID_PARAMETER_VALUE, "invalid database URL: " + reason)
                .with(
                        SqlError.HINT,
                        "Write postgresql://user:password@host:5432/database, with %, / and @ in a part as %25, %2F"
                                + " and %40.");
    }
}
