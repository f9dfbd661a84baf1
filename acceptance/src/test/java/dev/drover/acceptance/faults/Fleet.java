package dev.drover.acceptance.faults;

import dev.drover.acceptance.commands.Drover;
import dev.drover.acceptance.commit.Tripwire;
import dev.drover.acceptance.harness.Clients.Door;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.move.RouterProcess;
import dev.drover.jdbc.DroverDataSource;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Three shards, two serve processes, an application's router in a process of its own, and one in this process. Routers and replication reach each shard through a
 * relay. Applications log in as an ordinary role.
 */
final class Fleet implements AutoCloseable {
    static final int SHARDS = 3;
    static final int PROXIES = 2;
    /** The proxies, then the application's process. */
    static final int ROUTER_PROCESSES = PROXIES + 1;

    static final String ROLE = "teller";

    private static final String DATABASE = "app";
    /** Small enough for a leak to show within an hour. */
    private static final String HEAP = "-Xmx160m";

    final List<TestServer> servers = new ArrayList<>();
    final List<Tripwire> wires = new ArrayList<>();
    /** The admin's ways in that pass no relay. */
    final List<Endpoint> shards = new ArrayList<>();

    private final AtomicReferenceArray<Drover> proxies = new AtomicReferenceArray<>(PROXIES);
    private final Path logs;
    private final DroverDataSource inProcess;
    private volatile RouterProcess application;

    Fleet(Path logs) throws IOException, SQLException {
        this.logs = logs.toAbsolutePath();
        PostgresServer.deleteTree(logs);
        Files.createDirectories(logs);
        for (int i = 0; i < SHARDS; i++) {
            servers.add(TestServer.lease());
            shards.add(servers.get(i).createDatabase(DATABASE));
            wires.add(new Tripwire(servers.get(i).port()));
        }
        DatabaseUrl catalog = DatabaseUrl.parse(wired(0).url());
        Installer.install(catalog, "s1");
        for (int i = 1; i < SHARDS; i++) {
            Installer.addShard(
                    catalog, "s" + (i + 1), DatabaseUrl.parse(wired(i).url()).address());
        }
        Runtime.getRuntime().addShutdownHook(new Thread(this::killRouters));
        for (int i = 0; i < PROXIES; i++) {
            startRouter(i);
        }
        proxy(0).execute("CREATE ROLE " + ROLE + " LOGIN PASSWORD '" + TestServer.PASSWORD + "'");
        startRouter(PROXIES);
        inProcess = new DroverDataSource(
                "jdbc:drover://" + wired(0).host() + ":" + wired(0).port() + "/" + DATABASE + "?socketTimeout=120",
                ROLE,
                TestServer.PASSWORD);
    }

    Endpoint home() {
        return shards.getFirst();
    }

    /** The admin's way in to a proxy, until that is started again. */
    Endpoint proxy(int index) {
        return proxies.get(index).endpoint(TestServer.PASSWORD);
    }

    /** The application's ways in: the extended protocol, the simple one, and in-process. */
    List<Door> routers() {
        return List.of(
                () -> proxy(0).as(ROLE, TestServer.PASSWORD).connect(),
                () -> proxy(1).as(ROLE, TestServer.PASSWORD).connect(Map.of("preferQueryMode", "simple")),
                () -> application.endpoint.connect(),
                inProcess::getConnection);
    }

    void startRouter(int index) throws IOException {
        if (index == PROXIES) {
            application = new RouterProcess(wired(0).as(ROLE, TestServer.PASSWORD));
            return;
        }
        Command serve = Drover.command("serve", "--catalog", wired(0).urlWithoutPassword(), "--port", "0")
                .env("PGPASSWORD", TestServer.PASSWORD)
                .env("JDK_JAVA_OPTIONS", HEAP)
                .under("sh", "-c", "exec \"$@\" 2>>\"$0\"", proxyLog(index).toString());
        proxies.set(index, Drover.start(serve));
    }

    Process process(int router) {
        return router == PROXIES ? application.process : proxies.get(router).process();
    }

    Path proxyLog(int index) {
        return logs.resolve("router" + (index + 1) + ".log");
    }

    private Endpoint wired(int shard) {
        return new Endpoint(wires.get(shard).port(), DATABASE, TestServer.ADMIN, TestServer.PASSWORD);
    }

    private void killRouters() {
        for (int i = 0; i < ROUTER_PROCESSES; i++) {
            if ((i == PROXIES ? application : proxies.get(i)) != null) {
                process(i).destroyForcibly().onExit().join();
            }
        }
    }

    @Override
    public void close() throws IOException, SQLException {
        inProcess.close();
        killRouters();
        for (int i = 0; i < SHARDS; i++) {
            wires.get(i).close();
            Files.copy(servers.get(i).log(), logs.resolve("s" + (i + 1) + ".log"), StandardCopyOption.REPLACE_EXISTING);
            servers.get(i).close();
        }
    }
}
