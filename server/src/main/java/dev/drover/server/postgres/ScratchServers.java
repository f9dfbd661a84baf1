package dev.drover.server.postgres;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Servers on loopback, each with one empty database. They and their data go when this is closed, or on Ctrl-C. */
public final class ScratchServers implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ScratchServers.class);
    private static final String DATABASE = "scratch";
    private static final Map<String, String> SETTINGS = Map.of("fsync", "off", "full_page_writes", "off");

    private final Path folder;
    private final String superuser;
    private final String password = UUID.randomUUID().toString();
    private final List<PostgresServer> servers = new ArrayList<>();
    private final Map<String, ShardAddress> addresses = new LinkedHashMap<>();
    private final Thread onExit = new Thread(this::remove, "remove-scratch-servers");

    public ScratchServers(Path parent, String superuser) throws IOException {
        this.superuser = superuser;
        folder = Files.createTempDirectory(Files.createDirectories(parent), "drover-scratch-");
        // Under root, the servers run under another account. Their data is that account's alone.
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx--x--x"));
        Runtime.getRuntime().addShutdownHook(onExit);
    }

    /** Starts one, whose database is created with these options. */
    public synchronized void add(String name, PostgresBinaries binaries, String databaseOptions) throws IOException {
        PostgresServer server = new PostgresServer(binaries, folder.resolve(Integer.toString(servers.size())));
        servers.add(server);
        server.create(superuser, password);
        int port = PostgresServer.freePort();
        server.start(port, SETTINGS);
        ShardAddress address = new ShardAddress(PostgresServer.HOST, port, DATABASE);
        try (AdminSession session =
                AdminSession.open(new DatabaseUrl(address.withDatabase("postgres"), superuser, password), 0)) {
            session.script("CREATE DATABASE " + DATABASE + " TEMPLATE template0 ENCODING 'UTF8' " + databaseOptions);
        }
        addresses.put(name, address);
    }

    public Map<String, ShardAddress> addresses() {
        return addresses;
    }

    public DatabaseUrl firstLogin() {
        return new DatabaseUrl(addresses.values().iterator().next(), superuser, password);
    }

    private synchronized void remove() {
        try {
            for (PostgresServer server : servers) {
                server.close();
            }
            PostgresServer.deleteTree(folder);
        } catch (IOException e) {
            LOG.warn("Could not remove {}, which holds restored data: {}", folder, e.getMessage());
        }
    }

    @Override
    public void close() {
        remove();
        Runtime.getRuntime().removeShutdownHook(onExit);
    }
}
