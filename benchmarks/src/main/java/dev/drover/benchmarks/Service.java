package dev.drover.benchmarks;

import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.postgres.Account;
import dev.drover.server.postgres.PostgresServer;
import dev.drover.server.postgres.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A router or a PgBouncer in a process of its own, with its files in a temporary folder. */
final class Service implements AutoCloseable {
    static final int PGBOUNCER_POOL_SIZE = 20;

    private static final Duration START_LIMIT = Duration.ofMinutes(3);
    private static final int POLL_MILLIS = 200;
    private static final int STOP_LIMIT_SECONDS = 10;

    private final Path folder = Files.createTempDirectory("drover-benchmark-");
    private final Path log = folder.resolve("log");
    private final DatabaseUrl url;
    private final Process process;

    private interface Launch {
        ProcessBuilder prepare(Path folder, int port) throws IOException;
    }

    private Service(DatabaseUrl behind, Launch launch) throws IOException {
        int port = PostgresServer.freePort();
        url = behind.at(
                new ShardAddress(PostgresServer.HOST, port, behind.address().database()));
        process = launch.prepare(folder, port)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
    }

    /** {@code drover serve}, as users start it. */
    static Service router(DatabaseUrl home, String javaOptions) throws IOException {
        return new Service(home, (folder, port) -> {
            ProcessBuilder serve = drover(home, "serve", "--port", Integer.toString(port));
            serve.environment().merge("DROVER_JAVA_OPTS", javaOptions, (users, own) -> users + " " + own);
            return serve;
        });
    }

    static ProcessBuilder drover(DatabaseUrl home, String... arguments) {
        ProcessBuilder command = new ProcessBuilder(System.getProperty("drover.command", "./drover"));
        command.command().addAll(List.of(arguments));
        command.environment().put("DROVER_CATALOG", withLogin(home));
        return command;
    }

    static Service pgbouncer(Path program, DatabaseUrl server) throws IOException {
        return new Service(server, (folder, port) -> {
            Path users = Files.writeString(
                    folder.resolve("users"), "\"%s\" \"%s\"\n".formatted(server.role(), server.password()));
            Path settings = Files.writeString(folder.resolve("pgbouncer.ini"), """
                    [databases]
                    * = host=%1$s port=%2$d
                    [pgbouncer]
                    listen_addr = %1$s
                    listen_port = %3$d
                    unix_socket_dir =
                    auth_type = scram-sha-256
                    auth_file = %4$s
                    pool_mode = transaction
                    default_pool_size = %5$d
                    ignore_startup_parameters = extra_float_digits
                    """.formatted(
                            PostgresServer.HOST, server.address().port(), port, users, PGBOUNCER_POOL_SIZE));
            if (!Account.isRoot()) {
                return new ProcessBuilder(program.toString(), settings.toString());
            }
            // PgBouncer won't run as root.
            Programs.output("chown", "-R", "nobody", folder.toString());
            return new ProcessBuilder(program.toString(), "--user=nobody", settings.toString());
        });
    }

    /** The benchmark's own logins need no escaping. */
    static String withLogin(DatabaseUrl url) {
        return url.address().toString().replace("://", "://" + url.role() + ":" + url.password() + "@");
    }

    void awaitLogin() throws IOException, InterruptedException {
        long deadline = System.nanoTime() + START_LIMIT.toNanos();
        while (true) {
            try {
                url.open().close();
                return;
            } catch (SQLException notYet) {
                if (process.waitFor(POLL_MILLIS, TimeUnit.MILLISECONDS) || System.nanoTime() - deadline > 0) {
                    throw new IOException(notYet.getMessage() + "\n" + Files.readString(log), notYet);
                }
            }
        }
    }

    DatabaseUrl url() {
        return url;
    }

    /** The processor time of all of its threads so far. */
    double cpuMicros() {
        return process.info().totalCpuDuration().orElseThrow().toNanos() / 1e3;
    }

    /** The most memory that the process has had resident, as Linux reports it. */
    String peakResident() throws IOException {
        Path status = Path.of("/proc", Long.toString(process.pid()), "status");
        if (!Files.exists(status)) {
            return "unknown";
        }
        return Files.readAllLines(status).stream()
                .filter(line -> line.startsWith("VmHWM:"))
                .map(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024 + " MB")
                .findFirst()
                .orElse("unknown");
    }

    @Override
    public synchronized void close() throws IOException {
        process.destroy();
        process.onExit()
                .completeOnTimeout(process, STOP_LIMIT_SECONDS, TimeUnit.SECONDS)
                .join()
                .destroyForcibly();
        PostgresServer.deleteTree(folder);
    }

    @Override
    public String toString() {
        return withLogin(url) + " (process " + process.pid() + ", log " + log + ")";
    }
}
