package dev.drover.server.cli;

import dev.drover.operations.LocalShards;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.dev.DemoShards;
import dev.drover.server.dev.DemoTraffic;
import dev.drover.server.dev.DevCluster;
import dev.drover.server.dev.Shop;
import dev.drover.server.http.HttpConfig;
import dev.drover.server.postgres.PostgresBinaries;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "dev",
        description = "Run a local cluster: PostgreSQL servers s1, s2, ... and a router, on loopback.",
        footer = {"%nExamples:", "  drover dev --demo", "  drover dev --shards 2 --replicas 1 --dir /tmp/cluster"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class DevCommand implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Option(names = "--shards", paramLabel = "N", description = "The number of shards of a new cluster. Default: 3.")
    @Nullable
    Integer shards;

    @Option(names = "--replicas", paramLabel = "N", description = "Standbys of each shard, for this run. Default: 0.")
    int replicas;

    @Option(
            names = "--port",
            paramLabel = "PORT",
            converter = PortConverter.class,
            description = "The router's port; 0 for any free one. Default: 6432.")
    int port = Serving.DEFAULT_PORT;

    @Mixin
    HttpPortOption http;

    @Option(names = "--dir", paramLabel = "DIR", description = "Where the data stays. Default: .drover.")
    Path dir = Path.of(".drover");

    @Option(
            names = "--pg-bin",
            paramLabel = "DIR",
            description = "PostgreSQL's programs. Default: the newest installed, or else a download.")
    @Nullable
    Path pgBin;

    @Option(names = "--demo", description = "Load a small shop, unless it is there, and send it traffic.")
    boolean demo;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (shards != null && (shards < 1 || shards > DevCluster.MAX_SHARDS)) {
            throw new ParameterException(command.commandLine(), "--shards must be from 1 to " + DevCluster.MAX_SHARDS);
        }
        if (replicas < 0 || replicas > DevCluster.MAX_REPLICAS) {
            throw new ParameterException(
                    command.commandLine(), "--replicas must be from 0 to " + DevCluster.MAX_REPLICAS);
        }
        try (Lifetime lifetime = new Lifetime()) {
            DevCluster cluster = lifetime.add(new DevCluster(dir, System.err::println));
            Serving.requireFree(InetAddress.getLoopbackAddress(), port);
            PostgresBinaries postgres = cluster.findPostgres(pgBin);
            DatabaseUrl home = cluster.start(postgres, Optional.ofNullable(shards), replicas);
            List<Path> programs = List.of(postgres.folder());
            LocalShards local = demo
                            && PostgresBinaries.dumpPrograms(programs, postgres.major())
                                    .isEmpty()
                    ? new DemoShards(cluster, home)
                    : cluster;
            Serving.Listening listening = new Serving(lifetime, RouterConfig.of(home), programs, local)
                    .listen(PostgresServer.HOST, port, HttpConfig.onLoopback(http.port()));
            System.err.println("console: " + listening.http().url());
            ShardAddress router = listening.address();
            if (demo) {
                Shop.load(home.at(router));
                lifetime.add(new DemoTraffic(home.at(router)));
            }
            System.out.println(Serving.readyLine(router, home.role() + ":" + home.password()));
            if (demo) {
                System.err.print(thingsToTry(router, home.role()));
            }
            lifetime.awaitSignal();
        }
        return ExitCode.OK;
    }

    private String thingsToTry(ShardAddress router, String role) {
        return """

                The shop has live traffic, and customer 1 is a whale. Sign in to the console as %2$s, with the password
                above, and watch it while you try these in another terminal:

                  export DROVER_URL=%3$s PGPASSWORD="$(cat %4$s)"
                  %1$s shard add s4                          # start another server
                  %1$s rebalance                             # give it its share
                  %1$s move --table orders --key 1 --to s2   # isolate the whale

                """.formatted(
                        System.getProperty("drover.command", "drover"),
                        role,
                        Serving.url(router, role),
                        "'" + dir.resolve("password").toString().replace("'", "'\\''") + "'");
    }
}
