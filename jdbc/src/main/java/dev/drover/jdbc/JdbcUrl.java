package dev.drover.jdbc;

import dev.drover.planner.SqlError;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.HostList;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.SslMode;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;
import org.postgresql.ssl.DefaultJavaSSLFactory;
import org.postgresql.ssl.LibPQFactory;
import org.postgresql.ssl.NonValidatingFactory;

/**
 * A {@code jdbc:drover:} URL and its properties, divided between the router and the pgjdbc connection to it.
 *
 * @param router where the catalog is, the login, TLS and the router's sizes
 * @param session the other options of pgjdbc
 */
record JdbcUrl(RouterConfig router, Properties session) {
    static final String PREFIX = "jdbc:drover:";
    static final String THREADS = "droverThreads";
    static final String POOL_SIZE = "droverPoolSize";
    static final String POOL_WAIT = "droverPoolWait";

    private static final String HOST = "(?:[\\w.-]+|\\[[\\w:.%]+])(?::\\d{1,5})?";

    /** Checked here, because pgjdbc logs a URL that it can't read, password and all. */
    private static final Pattern FORM = Pattern.compile(
            "//" + HOST + "(?:," + HOST + "){0,15}/(?:[^/?%]|%\\p{XDigit}{2})++(?:\\?(?:[^%]|%\\p{XDigit}{2})*+)?");

    private static final Set<String> OWN = Set.of(THREADS, POOL_SIZE, POOL_WAIT);
    private static final List<String> ROUTERS = List.of(
            "PGHOST",
            "PGPORT",
            "PGDBNAME",
            "user",
            "password",
            "ssl",
            "sslmode",
            "sslrootcert",
            "sslfactory",
            "sslNegotiation",
            "requireAuth");

    /** Options about the way to the server that the router's connections don't have, with the values that ask for nothing. */
    private static final Map<String, Set<String>> UNSUPPORTED = Map.of(
            "sslcert", Set.of(""),
            "sslkey", Set.of(""),
            "sslhostnameverifier", Set.of(),
            "sslfactory",
                    Set.of(
                            LibPQFactory.class.getName(),
                            DefaultJavaSSLFactory.class.getName(),
                            NonValidatingFactory.class.getName()),
            "socketFactory", Set.of(),
            "authenticationPluginClassName", Set.of(),
            "requireAuth", Set.of(),
            "channelBinding", Set.of("disable", "prefer"),
            "gssEncMode", Set.of("disable", "allow", "prefer"),
            "targetServerType", Set.of("any", "primary", "master", "preferPrimary"));

    static JdbcUrl parse(String url, Properties given) throws SQLException {
        String rest = url.substring(PREFIX.length());
        Properties all = FORM.matcher(rest).matches() ? Driver.parseURL("jdbc:postgresql:" + rest, given) : null;
        if (all == null) {
            throw invalid(
                    "Write jdbc:drover://host:5432/database?user=name, with one host, the home shard's, or a list of its servers.");
        }
        Properties session = new Properties();
        PGProperty.APPLICATION_NAME.set(session, PGProperty.APPLICATION_NAME.getDefaultValue());
        for (String name : all.stringPropertyNames()) {
            String value = all.getProperty(name);
            requireSupported(name, value);
            if (!ROUTERS.contains(name) && !OWN.contains(name)) {
                session.setProperty(name, value);
            }
        }
        try {
            return new JdbcUrl(config(all), session);
        } catch (SqlError e) {
            throw Failures.toSqlException(e);
        }
    }

    private static void requireSupported(String name, String value) throws SQLException {
        Set<String> harmless = UNSUPPORTED.get(name);
        if (harmless != null && !harmless.contains(value)) {
            throw new SQLException(
                    "Drover can't connect to shards with this " + name + " option. Remove it, or connect to a proxy"
                            + " with a jdbc:postgresql:// URL.",
                    "0A000");
        }
        if (name.regionMatches(true, 0, "drover", 0, "drover".length()) && !OWN.contains(name)) {
            throw invalid(
                    "There is no option " + name + ", only " + THREADS + ", " + POOL_SIZE + " and " + POOL_WAIT + ".");
        }
    }

    private static RouterConfig config(Properties all) throws SQLException {
        String[] hosts = all.getProperty("PGHOST").replaceAll("[\\[\\]]", "").split(",", -1);
        String[] ports = all.getProperty("PGPORT").split(",", -1);
        List<ShardAddress> addresses = new ArrayList<>();
        for (int i = 0; i < hosts.length; i++) {
            addresses.add(new ShardAddress(
                    hosts[i], Integer.parseInt(ports[i]), all.getProperty("PGDBNAME"), sslMode(all), roots(all)));
        }
        RouterConfig defaults =
                RouterConfig.of(HostList.anyOf(addresses, all.getProperty("user"), all.getProperty("password")));
        return defaults.withTlsForAllShards()
                .withThreads(positive(all, THREADS, defaults.threads()))
                .withPool(
                        positive(all, POOL_SIZE, defaults.poolSize()), Duration.ofSeconds(positive(all, POOL_WAIT, (int)
                                defaults.poolWait().toSeconds())));
    }

    private static SslMode sslMode(Properties all) throws SQLException {
        SslMode mode = SslMode.parse(org.postgresql.jdbc.SslMode.of(all).value);
        boolean encrypts = mode.compareTo(SslMode.REQUIRE) >= 0;
        if (encrypts && uses(all, DefaultJavaSSLFactory.class)) {
            return SslMode.VERIFY_FULL;
        }
        return encrypts && uses(all, NonValidatingFactory.class) ? SslMode.REQUIRE : mode;
    }

    private static @Nullable String roots(Properties all) throws SQLException {
        if (uses(all, DefaultJavaSSLFactory.class) && sslMode(all) == SslMode.VERIFY_FULL) {
            return ShardAddress.SYSTEM_ROOTS;
        }
        return uses(all, NonValidatingFactory.class) ? null : all.getProperty("sslrootcert");
    }

    private static boolean uses(Properties all, Class<?> factory) {
        return factory.getName().equals(all.getProperty("sslfactory"));
    }

    private static int positive(Properties all, String name, int otherwise) throws SQLException {
        String value = all.getProperty(name);
        if (value != null && !value.matches("[1-9]\\d{0,4}")) {
            throw invalid(name + " is a whole number from 1 to 99999, not \"" + value + "\".");
        }
        return value == null ? otherwise : Integer.parseInt(value);
    }

    private static SQLException invalid(String advice) {
        return new SQLException("Invalid jdbc:drover URL. " + advice, "22023");
    }

    @Override
    public String toString() {
        return router.catalog().toString();
    }
}
