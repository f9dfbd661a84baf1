package dev.drover.server.cli;

import dev.drover.operations.ClusterJobs;
import dev.drover.operations.HealthProbe;
import dev.drover.operations.JobRunner;
import dev.drover.operations.LocalShards;
import dev.drover.operations.PartitionPolicies;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.postgres.PostgresBinaries;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;

/** What dev and serve both run: a router, the job runner and the health probe. */
final class Serving {
    static final int DEFAULT_PORT = 6432;

    private Serving() {}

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

    /** Returns where clients connect. */
    static ShardAddress start(
            Lifetime lifetime, RouterConfig config, String host, int port, List<Path> pgBin, LocalShards localShards) {
        Router router = lifetime.add(Router.start(config));
        lifetime.add(JobRunner.start(
                config.catalog(),
                new ClusterJobs(config.catalog(), major -> PostgresBinaries.dumpPrograms(pgBin, major), localShards)));
        lifetime.add(PartitionPolicies.start(config.catalog(), router::openSession));
        lifetime.add(HealthProbe.start(config.catalog()));
        return new ShardAddress(
                host,
                router.listen(host, port).getPort(),
                config.catalog().address().database());
    }

    /** The login is what a URL holds before its @, already escaped. */
    static String readyLine(ShardAddress address, String login) {
        return "ready: " + address.toString().replace("://", "://" + login + "@");
    }
}
