package dev.drover.server.postgres;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.drover.router.resource.SqlFile;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One PostgreSQL server on loopback, with its data and log in a folder. It runs under a small supervisor that stops it
 * when this process ends, even by kill -9.
 */
public final class PostgresServer implements AutoCloseable {
    public static final String HOST = "127.0.0.1";

    private static final Duration START_LIMIT = Duration.ofMinutes(5);
    private static final Duration KILL_LIMIT = Duration.ofSeconds(2);
    private static final Duration STOP_LIMIT = Duration.ofMinutes(1);
    private static final int POLL_MILLIS = 20;
    private static final int LOG_LINES_SHOWN = 8;
    private static final String SETTINGS = """

            max_connections = 300
            max_prepared_transactions = 300
            wal_level = logical
            max_worker_processes = 32
            max_logical_replication_workers = 16
            max_replication_slots = 20
            max_wal_senders = 20
            max_slot_wal_keep_size = 10GB
            wal_retrieve_retry_interval = 100ms
            """;

    private final PostgresBinaries binaries;
    private final Path folder;
    private final Path data;
    private final Account account;
    private @Nullable Process supervisor;

    public PostgresServer(PostgresBinaries binaries, Path folder) throws IOException {
        this.binaries = binaries;
        this.folder = Files.createDirectories(folder).toRealPath();
        this.data = this.folder.resolve("data");
        this.account = Account.forData(data);
        Files.setPosixFilePermissions(this.folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        if (!account.canReach(binaries.program("postgres"))) {
            throw new IOException("PostgreSQL won't run as root, and the account " + account.name()
                    + " can't run the programs in " + binaries.folder() + ". Install them where every account can.");
        }
    }

    /** A loopback port that nothing listens on at the moment. */
    public static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    public static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return socket.isBound();
        } catch (IOException taken) {
            return false;
        }
    }

    /** Deletes a folder with all in it, if it exists. */
    public static void deleteTree(Path root) throws IOException {
        if (Files.exists(root)) {
            try (Stream<Path> files = Files.walk(root)) {
                for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                    Files.delete(file);
                }
            }
        }
    }

    public boolean hasData() {
        return Files.exists(data);
    }

    public Path log() {
        return folder.resolve("server.log");
    }

    /** Creates the data: UTF8, SCRAM logins only, and the settings that a shard needs. It appears whole or not at all. */
    public void create(String superuser, String password) throws IOException {
        Path unfinished = folder.resolve("data.new");
        Path passwordFile = folder.resolve("password");
        deleteTree(unfinished);
        Files.deleteIfExists(passwordFile);
        account.take(Files.createDirectory(unfinished));
        Files.createFile(
                passwordFile, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            account.take(Files.writeString(passwordFile, password));
            String seen = folderAsSeenByAccount();
            Process initdb = launch(
                    "initdb",
                    List.of(
                            "--pgdata=" + seen + "/data.new",
                            "--username=" + superuser,
                            "--pwfile=" + seen + "/password",
                            "--auth=scram-sha-256",
                            "--encoding=UTF8",
                            "--locale=" + (System.getProperty("os.name").equals("Linux") ? "C.UTF-8" : "en_US.UTF-8"),
                            "--no-instructions"));
            if (Programs.await(initdb) != 0) {
                throw failure("initdb failed");
            }
        } finally {
            Files.delete(passwordFile);
        }
        Files.writeString(unfinished.resolve("postgresql.conf"), SETTINGS, StandardOpenOption.APPEND);
        Files.move(unfinished, data);
    }

    /** Waits for a server that is still shutting down because the process that started it was killed. */
    public void awaitEarlierRun() throws IOException {
        lockFile().stream()
                .limit(1)
                .filter(pid -> pid.matches("\\d{1,10}"))
                .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)).stream())
                .filter(process -> process.info().command().orElse("").endsWith("postgres"))
                .forEach(process -> process.onExit()
                        .completeOnTimeout(process, STOP_LIMIT.toMillis(), TimeUnit.MILLISECONDS)
                        .join());
    }

    /** Starts the server, with these settings over those of its files, and returns when it accepts connections. */
    public synchronized void start(int port, Map<String, String> settings) throws IOException {
        account.take(data);
        List<String> arguments = new ArrayList<>(
                List.of("-D", folderAsSeenByAccount() + "/data", "-h", HOST, "-p", Integer.toString(port), "-k", ""));
        settings.forEach((name, value) -> arguments.addAll(List.of("-c", name + "=" + value)));
        Process started = launch("postgres", arguments);
        supervisor = started;
        long deadline = System.nanoTime() + START_LIMIT.toNanos();
        while (!isReady(started)) {
            if (endsWithin(started, Duration.ofMillis(POLL_MILLIS)) || System.nanoTime() - deadline > 0) {
                close();
                throw failure("PostgreSQL didn't start");
            }
        }
    }

    public synchronized boolean isRunning() {
        return supervisor != null && supervisor.isAlive();
    }

    /** Ends every process of the server with kill -9, as a power cut would. */
    public synchronized void kill() throws IOException {
        if (supervisor != null) {
            List<ProcessHandle> processes = supervisor.descendants().toList();
            processes.forEach(ProcessHandle::destroyForcibly);
            Programs.await(supervisor);
            supervisor = null;
            // A process keeps its sockets until it has died, which is some time after the signal.
            long deadline = System.nanoTime() + KILL_LIMIT.toNanos();
            while (processes.stream().anyMatch(ProcessHandle::isAlive) && System.nanoTime() < deadline) {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
            }
        }
    }

    /** Shuts the server down, ending its sessions. It can be started again. */
    @Override
    public synchronized void close() throws IOException {
        if (supervisor != null) {
            supervisor.getOutputStream().close();
            if (!endsWithin(supervisor, STOP_LIMIT)) {
                kill();
            }
            supervisor = null;
        }
    }

    private String folderAsSeenByAccount() throws IOException {
        return account.canReach(folder) ? folder.toString() : "/proc/self/fd/9";
    }

    private Process launch(String program, List<String> arguments) throws IOException {
        List<String> command = new ArrayList<>();
        // In a session of its own the server doesn't get the terminal's Ctrl-C, and so outlives the router.
        if (Programs.isInstalled("setsid")) {
            command.add("setsid");
        }
        command.addAll(List.of("sh", "-c", SqlFile.read(PostgresServer.class, "supervise.sh"), "supervise.sh"));
        command.add(folder.toString());
        command.addAll(account.commandPrefix());
        command.add(binaries.program(program).toString());
        command.addAll(arguments);
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(new File("/"))
                .redirectErrorStream(true)
                .redirectOutput(Redirect.appendTo(log().toFile()));
        builder.environment().keySet().removeIf(name -> name.startsWith("PG") || name.startsWith("DROVER_"));
        return builder.start();
    }

    /** A crashed server leaves a lock file that says "ready", so the file must also name this start's process. */
    private boolean isReady(Process started) throws IOException {
        List<String> lines = lockFile();
        return lines.size() >= 8
                && lines.get(7).startsWith("ready")
                && started.children()
                        .anyMatch(child -> Long.toString(child.pid()).equals(lines.getFirst()));
    }

    private List<String> lockFile() throws IOException {
        try {
            return Files.readAllLines(data.resolve("postmaster.pid"), ISO_8859_1);
        } catch (NoSuchFileException none) {
            return List.of();
        }
    }

    private static boolean endsWithin(Process process, Duration limit) throws IOException {
        try {
            return process.waitFor(limit.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            throw Programs.interrupted();
        }
    }

    private IOException failure(String what) throws IOException {
        return new IOException(what + ". The end of " + log() + ":\n"
                + Programs.output("tail", "-n", Integer.toString(LOG_LINES_SHOWN), log().toString()));
    }
}
