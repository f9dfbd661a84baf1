package dev.drover.router.memory;

import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.SslMode;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** Lets pgjdbc reach a router in this process. The driver builds its socket factory from text, hence the names. */
public final class MemoryEndpoint implements AutoCloseable {
    private static final Map<String, Connector> OPEN = new ConcurrentHashMap<>();
    private static final int UNUSED_PORT = 5432;

    private final String name = UUID.randomUUID().toString();

    /** Makes one connection to the router, with {@link MemorySocket#connect}. */
    @FunctionalInterface
    public interface Connector {
        Socket connect() throws IOException;
    }

    public MemoryEndpoint(Connector connector) {
        OPEN.put(name, connector);
    }

    /** A pgjdbc connection through this endpoint, with the given further properties of that driver. */
    public Connection open(String database, String user, String password, Properties extra) throws SQLException {
        Properties properties = new Properties();
        // The router limits its own waits for shards, and says which one was slow.
        properties.setProperty("loginTimeout", "0");
        properties.setProperty("connectTimeout", "0");
        properties.putAll(extra);
        properties.setProperty("socketFactory", MemorySocketFactory.class.getName());
        properties.setProperty("socketFactoryArg", name);
        properties.setProperty("sslmode", SslMode.DISABLE.keyword());
        properties.setProperty("gssEncMode", "disable");
        return new ShardAddress("in-process", UNUSED_PORT, database).open(user, password, properties);
    }

    static Socket connect(String name) throws IOException {
        Connector connector = OPEN.get(name);
        if (connector == null) {
            throw new ConnectException("The router in this process has been closed");
        }
        return connector.connect();
    }

    /** Refuses new connections; those that are open stay so. */
    @Override
    public void close() {
        OPEN.remove(name);
    }
}
