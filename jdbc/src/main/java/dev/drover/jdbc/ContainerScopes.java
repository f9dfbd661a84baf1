package dev.drover.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/**
 * For a container, such as Spring, that stands between an application and all of its pools. It must pass every
 * connection through here, as one that it misses shows every key's rows. Applications use {@link Shards#on}.
 */
public final class ContainerScopes {
    private ContainerScopes() {}

    public static Shards shards() {
        return new Shards(null);
    }

    /** Makes an idle connection follow key scopes. One that leads to no router is closed and refused. */
    public static Connection follow(Connection connection) throws SQLException {
        return ScopedSocket.attach(connection);
    }

    /** The same, but it leaves a connection that leads to no router as it is. */
    public static Connection followIfRouted(Connection connection) throws SQLException {
        return ScopedSocket.leadsToRouter(connection) ? follow(connection) : connection;
    }
}
