package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.router.backend.ConnectFailure;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Leads blocking connections to a shard's primary, and ends them when that is deposed. */
final class SiteGuide implements DatabaseUrl.Guide {
    private static final int ANSWER_LIMIT_MILLIS = 10_000;

    final Site site;

    private final Servers servers;
    private final Map<Connection, Server> open = new ConcurrentHashMap<>();

    SiteGuide(Servers servers, Site site) {
        this.servers = servers;
        this.site = site;
    }

    @Override
    public ShardAddress address() {
        return site.server().address();
    }

    @Override
    public DatabaseUrl.@Nullable Guide of(int shardId) {
        return servers.guideOf(shardId);
    }

    @Override
    public Connection open(DatabaseUrl login, Properties properties) throws SQLException {
        Site.Expected expected = site.expected();
        SqlError silence = site.silence();
        if (silence != null) {
            throw refusal(silence);
        }
        Connection connection = expected.server().address().open(login.role(), login.password(), properties);
        try {
            open.put(connection, site.admit(expected, standing(connection)));
        } catch (SqlError e) {
            connection.close();
            throw refusal(e);
        }
        sweep();
        return connection;
    }

    private static Standing standing(Connection connection) throws SQLException {
        int timeout = connection.getNetworkTimeout();
        connection.setNetworkTimeout(Runnable::run, ANSWER_LIMIT_MILLIS);
        try (Statement statement = connection.createStatement()) {
            boolean hasRows = statement.execute(Standing.QUERY);
            while (!hasRows) {
                hasRows = statement.getMoreResults();
            }
            ResultSet row = statement.getResultSet();
            row.next();
            Standing standing = Standing.parse(row.getString(1));
            connection.setNetworkTimeout(Runnable::run, timeout);
            return standing;
        } catch (SQLException e) {
            return Standing.despite(AdminSession.asError(e));
        }
    }

    private SQLException refusal(SqlError error) {
        SqlError named = ConnectFailure.of(site.shard(), error);
        return new SQLException(named.getMessage(), named.code(), named);
    }

    /** Forgets the connections that are closed, and ends those that must not be used any more. */
    void sweep() {
        open.forEach((connection, server) -> {
            try {
                if (site.disowns(server)) {
                    connection.abort(Runnable::run);
                }
                if (connection.isClosed()) {
                    open.remove(connection);
                }
            } catch (SQLException alreadyBroken) {
                open.remove(connection);
            }
        });
    }
}
