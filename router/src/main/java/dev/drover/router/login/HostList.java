package dev.drover.router.login;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Several servers of which one is the home shard's primary, so that a router can start whichever that is. */
public final class HostList implements DatabaseUrl.Guide {
    private static final Pattern HOSTS = Pattern.compile("([^/]*//(?:[^/]*@)?)([^/?@]*,[^/?@]*)((?:[/?].*)?)");

    private final List<ShardAddress> hosts;
    private volatile ShardAddress reached;

    private HostList(List<ShardAddress> hosts) {
        this.hosts = hosts;
        reached = hosts.getFirst();
    }

    /** As {@link DatabaseUrl#parse}, where the URL may list hosts as libpq's do. */
    public static DatabaseUrl parse(String url) {
        return parse(url, Map.of());
    }

    public static DatabaseUrl parse(String url, Map<String, String> environment) {
        Matcher parts = HOSTS.matcher(url.strip());
        if (!parts.matches()) {
            return DatabaseUrl.parse(url, environment);
        }
        List<DatabaseUrl> urls = Stream.of(parts.group(2).split(",", -1))
                .map(host -> DatabaseUrl.parse(parts.group(1) + host + parts.group(3), environment))
                .toList();
        return anyOf(
                urls.stream().map(DatabaseUrl::address).toList(),
                urls.getFirst().user(),
                urls.getFirst().password());
    }

    public static DatabaseUrl anyOf(List<ShardAddress> hosts, @Nullable String user, @Nullable String password) {
        return new DatabaseUrl(hosts.getFirst(), user, password, hosts.size() == 1 ? null : new HostList(hosts));
    }

    /** That of the last connection. */
    @Override
    public ShardAddress address() {
        return reached;
    }

    /** To the primary with the latest timeline, since a deposed one may still run. */
    @Override
    public Connection open(DatabaseUrl login, Properties properties) throws SQLException {
        SQLException failure = null;
        ShardAddress best = null;
        String latest = "";
        for (ShardAddress host : hosts) {
            try (Connection connection = host.open(login.role(), login.password());
                    Statement statement = connection.createStatement();
                    ResultSet row = statement.executeQuery(
                            "SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN '0' ELSE"
                                    + " pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_insert_lsn()), 8) END")) {
                if (row.next() && row.getString(1).compareTo(latest) > 0) {
                    latest = row.getString(1);
                    best = host;
                }
            } catch (SQLException e) {
                failure = e;
            }
        }
        if (best == null) {
            throw Objects.requireNonNull(failure);
        }
        reached = best;
        return best.open(login.role(), login.password(), properties);
    }

    @Override
    public DatabaseUrl.@Nullable Guide of(int shardId) {
        return null;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof HostList list && hosts.equals(list.hosts);
    }

    @Override
    public int hashCode() {
        return hosts.hashCode();
    }
}
