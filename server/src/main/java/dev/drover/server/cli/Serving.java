package dev.drover.server.cli;

import dev.drover.operations.ClusterJobs;
import dev.drover.operations.HealthProbe;
import dev.drover.operations.JobRunner;
import dev.drover.operations.LocalShards;
import dev.drover.operations.PartitionPolicies;
import dev.drover.operations.SchemaSurvey;
import dev.drover.operations.Shadowing;
import dev.drover.operations.SizeSurvey;
import dev.drover.operations.backup.CatalogCopies;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.console.Console;
import dev.drover.server.http.HttpConfig;
import dev.drover.server.http.HttpPort;
import dev.drover.server.monitor.Monitor;
import dev.drover.server.postgres.PostgresBinaries;
import dev.drover.server.trace.StatementWatch;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;

/** What dev and serve both run: a router, its background work and its HTTP port. */
final class Serving {
    static final int DEFAULT_PORT = 6432;

    /** The parts that settings act on, and the address at which clients connect. */
    record Listening(ShardAddress address, Router router, StatementWatch statements, HttpPort http, Monitor monitor) {}

    private final Lifetime lifetime;
    private final Router router;
    private final StatementWatch statements;
    private final ClusterJobs jobs;

    Serving(Lifetime lifetime, RouterConfig config, List<Path> pgBin, LocalShards localShards) {
        this.lifetime = lifetime;
        router = lifetime.add(Router.start(config));
        statements = lifetime.add(new StatementWatch(router.observers()));
        DatabaseUrl home = router.catalog().homeUrl();
        lifetime.add(new Shadowing(home, router));
        jobs = new ClusterJobs(home, major -> PostgresBinaries.dumpPrograms(pgBin, major), localShards);
    }

    /** It comes last, as its connections and first rounds would otherwise compete with the start. */
    private void startBackgroundWork() {
        DatabaseUrl home = router.catalog().homeUrl();
        lifetime.add(JobRunner.start(home, jobs));
        lifetime.add(PartitionPolicies.start(home, router::openSession));
        lifetime.add(HealthProbe.start(home));
        lifetime.add(CatalogCopies.start(home));
        lifetime.add(SchemaSurvey.start(home));
        lifetime.add(SizeSurvey.start(home, router.catalog()));
    }

    /** Fails at once, and not after everything else has started. */
    static void requireFree(InetAddress host, int port) throws IOException {
        try (ServerSocket socket = new ServerSocket()) {
            socket.bind(new InetSocketAddress(host, port));
        } catch (IOException e) {
            throw new IOException(
                    "could not listen on " + host.getHostAddress() + " port " + port + ": " + e.getMessage()
                            + ". Stop what listens there, or choose another address or --port.",
                    e);
        }
    }

    Listening listen(String host, int port, HttpConfig http) throws IOException {
        int routerPort = router.listen(host, port).getPort();
        HttpPort httpPort = lifetime.add(HttpPort.open(http, routerPort));
        lifetime.add(new Console(router, httpPort));
        ShardAddress address =
                new ShardAddress(host, routerPort, router.catalog().current().database());
        Monitor monitor = new Monitor(router, httpPort);
        startBackgroundWork();
        return new Listening(address, router, statements, httpPort, monitor);
    }

    /** The login is what a URL holds before its @, already escaped. */
    static String readyLine(ShardAddress address, String login) {
        return "ready: " + url(address, login);
    }

    static String url(ShardAddress address, String login) {
        return address.toString().replace("://", "://" + login + "@");
    }
}
