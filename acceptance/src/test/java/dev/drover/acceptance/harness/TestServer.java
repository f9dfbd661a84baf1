package dev.drover.acceptance.harness;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.drover.server.postgres.PostgresBinaries;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A running PostgreSQL server that one test has to itself until it closes it. Servers are reused within the JVM, wiped
 * between leases, and removed when the JVM ends.
 *
 * <p>DROVER_PG_BIN names the programs (default: the newest installed). With DROVER_TEST_ADMIN=managed the role {@link
 * #ADMIN} has only what managed PostgreSQL gives; otherwise it is a superuser.
 */
public final class TestServer implements AutoCloseable {
    public static final String SUPERUSER = "postgres";
    public static final String ADMIN = "admin";
    public static final String PASSWORD = "test-only-secret";
    public static final boolean MANAGED = "managed".equals(System.getenv("DROVER_TEST_ADMIN"));
    public static final PostgresBinaries BINARIES = findBinaries();

    private static final Map<String, String> FAST = Map.of(
            "fsync", "off",
            "full_page_writes", "off",
            "shared_buffers", "32MB",
            "jit", "off",
            "timezone", "UTC",
            // A killed server can't remove its shared memory segments, and files go with the folder.
            "dynamic_shared_memory_type", "mmap");
    private static final Deque<TestServer> IDLE = new ArrayDeque<>();
    private static final List<TestServer> ALL = new ArrayList<>();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(TestServer::removeAll));
    }

    private final Path folder = Files.createTempDirectory("drover-test-");
    private final int port = portBelowEphemeral();
    private final PostgresServer server;
    private boolean reconfigured;

    private TestServer() throws IOException {
        Command.of("cp", "-Rp", template().resolve("data").toString(), folder.toString())
                .run()
                .orFail();
        server = new PostgresServer(BINARIES, folder);
    }

    public static synchronized TestServer lease() throws IOException, SQLException {
        TestServer leased = IDLE.poll();
        if (leased == null) {
            leased = new TestServer();
            ALL.add(leased);
            leased.start();
        }
        leased.createAdmin();
        return leased;
    }

    public int port() {
        return port;
    }

    public Path log() {
        return server.log();
    }

    /** A new database that the admin owns, and the admin's way in. Its collation is linguistic, as most users' is. */
    public Endpoint createDatabase(String name) throws SQLException {
        superuser("postgres")
                .execute("CREATE DATABASE " + quote(name) + " OWNER " + ADMIN
                        + " TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'");
        return new Endpoint(port, name, ADMIN, PASSWORD);
    }

    public Endpoint superuser(String database) {
        return new Endpoint(port, database, SUPERUSER, PASSWORD);
    }

    /** Starts the server again, on the same port, after {@link #stop} or {@link #kill}. */
    public void start() throws IOException {
        server.start(port, FAST);
    }

    public void stop() throws IOException {
        server.close();
    }

    /** kill -9 of every process. */
    public void kill() throws IOException {
        server.kill();
    }

    /** Sends STOP or CONT to every process, the postmaster first so that it starts no more. */
    public void signal(String name) throws IOException {
        long pid = Long.parseLong(
                Files.readAllLines(folder.resolve("data/postmaster.pid")).getFirst());
        ProcessHandle postmaster = ProcessHandle.current()
                .descendants()
                .filter(process -> process.pid() == pid)
                .findFirst()
                .orElseThrow(() -> new IOException("the server isn't running; see " + log()));
        Command.signal(name, List.of(postmaster));
        Command.signal(name, postmaster.descendants().toList());
    }

    /** Restarts with other settings, which last until the lease ends. */
    public void restartWith(Map<String, String> settings) throws IOException {
        Map<String, String> all = new HashMap<>(FAST);
        all.putAll(settings);
        reconfigured = true;
        server.close();
        server.start(port, all);
    }

    /** Drops the lease's prepared transactions, databases and roles, and gives the server back. */
    @Override
    public void close() throws IOException, SQLException {
        if (reconfigured || !server.isRunning()) {
            reconfigured = false;
            stop();
            start();
        }
        try (Connection connection = superuser("postgres").connect()) {
            Sql.execute(connection, """
                    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()""");
            for (List<String> prepared :
                    Sql.rows(connection, "SELECT database, quote_literal(gid) FROM pg_prepared_xacts")) {
                superuser(prepared.get(0)).execute("ROLLBACK PREPARED " + prepared.get(1));
            }
            dropReplication(connection);
            for (String drop : Sql.column(connection, """
                    SELECT format('DROP DATABASE %I (FORCE)', datname) FROM pg_database
                    WHERE datname NOT IN ('postgres', 'template0', 'template1')""")) {
                Sql.execute(connection, drop);
            }
            String roles = Sql.value(
                    connection, "SELECT string_agg(oid::regrole::text, ', ') FROM pg_roles WHERE oid >= 16384");
            if (roles != null) {
                for (String revoke : Sql.column(connection, """
                        SELECT format('REVOKE %s FROM %s CASCADE', roleid::regrole, member::regrole)
                        FROM pg_auth_members WHERE member >= 16384 AND grantor = 10""")) {
                    Sql.execute(connection, revoke);
                }
                Sql.execute(connection, "DROP OWNED BY " + roles + " CASCADE; DROP ROLE " + roles);
            }
        }
        synchronized (TestServer.class) {
            IDLE.push(this);
        }
    }

    /** A move that is still in its rollback window would keep its database from being dropped. */
    private void dropReplication(Connection connection) throws SQLException {
        for (List<String> subscription : Sql.rows(
                connection,
                "SELECT datname, quote_ident(subname) FROM pg_subscription JOIN pg_database d ON d.oid = subdbid")) {
            String name = "SUBSCRIPTION " + subscription.get(1);
            superuser(subscription.get(0))
                    .execute("ALTER " + name + " DISABLE", "ALTER " + name + " SET (slot_name = NONE)", "DROP " + name);
        }
        Sql.execute(connection, """
                DO $$ BEGIN
                    WHILE EXISTS (SELECT FROM pg_replication_slots) LOOP
                        PERFORM pg_terminate_backend(active_pid) FROM pg_replication_slots;
                        BEGIN
                            PERFORM pg_drop_replication_slot(slot_name) FROM pg_replication_slots;
                        EXCEPTION WHEN object_in_use OR undefined_object THEN
                            PERFORM pg_sleep(0.01);
                        END;
                    END LOOP;
                END $$""");
    }

    private void createAdmin() throws SQLException {
        String create = "CREATE ROLE " + ADMIN + " LOGIN PASSWORD '" + PASSWORD + "' ";
        if (!MANAGED) {
            superuser("postgres").execute(create + "SUPERUSER");
            return;
        }
        superuser("postgres")
                .execute(
                        create + "CREATEDB CREATEROLE BYPASSRLS" + (BINARIES.major() >= 16 ? " REPLICATION" : ""),
                        "GRANT pg_signal_backend, pg_monitor"
                                + (BINARIES.major() >= 16 ? ", pg_create_subscription" : "") + " TO " + ADMIN
                                + " WITH ADMIN OPTION",
                        "GRANT SET ON PARAMETER session_replication_role TO " + ADMIN);
    }

    private static String quote(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    /** initdb takes seconds of CPU and a copy doesn't, so its result is kept with the build's output. */
    private static Path template() throws IOException {
        Path folder = Path.of("target", "postgres-template-" + Integer.toHexString(BINARIES.hashCode()));
        PostgresServer template = new PostgresServer(BINARIES, folder);
        Files.createDirectories(Path.of("target"));
        try (FileChannel amongJvms = FileChannel.open(Path.of(folder + ".lock"), CREATE, WRITE)) {
            amongJvms.lock();
            if (!template.hasData()) {
                template.create(SUPERUSER, PASSWORD);
            }
        }
        return folder;
    }

    /** While a server is down, any outgoing connection could take a port of the ephemeral range from it. */
    private static int portBelowEphemeral() {
        return ThreadLocalRandom.current()
                .ints(10_000, 32_000)
                .filter(PostgresServer::isFree)
                .findFirst()
                .orElseThrow();
    }

    private static PostgresBinaries findBinaries() {
        String folder = System.getenv("DROVER_PG_BIN");
        try {
            return folder != null
                    ? PostgresBinaries.at(Path.of(folder))
                    : PostgresBinaries.installed().stream()
                            .findFirst()
                            .orElseThrow(() -> new IOException("Install PostgreSQL, or set DROVER_PG_BIN"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static synchronized void removeAll() {
        try {
            for (TestServer leased : ALL) {
                leased.stop();
                PostgresServer.deleteTree(leased.folder);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
