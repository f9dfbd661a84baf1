package dev.drover.server.postgres;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** A physical standby of a local server. It is made by copying, since some builds of PostgreSQL lack pg_basebackup. */
public final class Standby implements AutoCloseable {
    /** What a primary's synchronous_standby_names must call it. */
    public static final String NAME = "standby";

    private static final String PASSWORD_FILE = "standby.pgpass";

    private final PostgresServer server;
    private final String role;

    /** Replaces whatever is in the folder. The primary must not be running. */
    public Standby(PostgresBinaries binaries, Path primaryFolder, Path folder, String role, String password)
            throws IOException {
        Path data = Files.createDirectories(folder).toRealPath().resolve("data");
        PostgresServer.deleteTree(data);
        Programs.output("cp", "-Rp", primaryFolder.toRealPath().resolve("data").toString(), data.toString());
        Files.deleteIfExists(data.resolve("postmaster.pid"));
        try (Stream<Path> slots = Files.list(data.resolve("pg_replslot"))) {
            for (Path slot : slots.toList()) {
                PostgresServer.deleteTree(slot);
            }
        }
        Path passwords =
                Files.writeString(data.resolve(PASSWORD_FILE), "*:*:*:*:" + password.replaceAll("[:\\\\]", "\\\\$0"));
        Files.setPosixFilePermissions(passwords, PosixFilePermissions.fromString("rw-------"));
        Account account = Account.forData(data);
        account.take(passwords);
        account.take(Files.writeString(data.resolve("standby.signal"), ""));
        server = new PostgresServer(binaries, folder);
        this.role = role;
    }

    /** The timeline that a server's data has reached by promotions of its own; 0 for a standby's, or for none. */
    public static long promotedTo(Path folder) throws IOException {
        Path wal = folder.resolve("data/pg_wal");
        if (!Files.exists(wal) || Files.exists(folder.resolve("data/standby.signal"))) {
            return 0;
        }
        try (Stream<Path> files = Files.list(wal)) {
            return files.map(file -> file.getFileName().toString())
                    .filter(name -> name.endsWith(".history"))
                    .mapToLong(name -> Long.parseLong(name.substring(0, name.indexOf('.')), 16))
                    .max()
                    .orElse(1);
        }
    }

    /** Returns when it accepts connections. */
    public void start(int port, int primaryPort, Map<String, String> settings) throws IOException {
        Map<String, String> all = new HashMap<>(settings);
        all.put(
                "primary_conninfo",
                "host=%s port=%d user=%s passfile=%s application_name=%s"
                        .formatted(PostgresServer.HOST, primaryPort, role, PASSWORD_FILE, NAME));
        server.start(port, all);
    }

    public PostgresServer server() {
        return server;
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
