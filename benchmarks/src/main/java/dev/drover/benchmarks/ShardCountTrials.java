package dev.drover.benchmarks;

import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.dev.DevCluster;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** The router's cost for a keyed select as a cluster grows. */
final class ShardCountTrials {
    private static final int CLIENTS_FOR_EACH_SHARD = 32;
    /** About what one client does in a second; many together do five times as many. */
    private static final int SELECTS_A_SECOND = 10_000;

    private ShardCountTrials() {}

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        for (int shards : List.of(2, 8, 32)) {
            Path folder = Files.createTempDirectory("drover-benchmark-");
            try (DevCluster cluster = new DevCluster(folder.resolve("shards"), unused -> {})) {
                measure(turns, shards, cluster.start(turns.servers().tools().postgres(), Optional.of(shards)));
            } finally {
                PostgresServer.deleteTree(folder);
            }
        }
    }

    private static void measure(Turns turns, int shards, DatabaseUrl home)
            throws IOException, SQLException, InterruptedException {
        try (Service router = Service.router(home, "")) {
            router.awaitLogin();
            Pgbench.load(turns.servers().tools(), router.url(), true);
            List<String> cells = new ArrayList<>(List.of(shards + " shards"));
            for (int clients : List.of(64, CLIENTS_FOR_EACH_SHARD * shards, 1)) {
                List<Double> figures = Objects.requireNonNull(turns.severalMedians(
                                shards + " shards",
                                List.of(Target.DROVER),
                                target -> cells.size() == 1 ? turns.timedWarmUps(target) : 1,
                                target -> rateAndCpu(turns, router, clients))
                        .get(Target.DROVER));
                cells.add(Table.whole(figures.getFirst()));
                cells.add(Table.tenths(figures.getLast()));
            }
            cells.add(router.peakResident());
            turns.report()
                    .table(
                            "Keyed selects on",
                            "A second, 64 clients",
                            "Router's CPU, µs",
                            "A second, " + CLIENTS_FOR_EACH_SHARD + " clients a shard",
                            "Router's CPU, µs",
                            "A second, 1 client",
                            "Router's CPU, µs",
                            "Peak resident")
                    .add(cells.toArray(String[]::new));
        }
    }

    /** Runs are counted, not timed, and the cost of one that only logs in is taken off: a thousand logins take seconds. */
    private static List<Double> rateAndCpu(Turns turns, Service router, int clients)
            throws IOException, InterruptedException {
        int each = Math.ceilDiv(Math.min(clients, 5) * SELECTS_A_SECOND * turns.seconds(), clients);
        double start = router.cpuMicros();
        select(turns, router, clients, 1);
        double middle = router.cpuMicros();
        double rate = select(turns, router, clients, each + 1).perSecond();
        return List.of(rate, (router.cpuMicros() - middle - (middle - start)) / each / clients);
    }

    private static PgbenchRun select(Turns turns, Service router, int clients, int each)
            throws IOException, InterruptedException {
        return Pgbench.run(turns.servers(), router.url(), "select-only", "prepared", clients, "--transactions=" + each);
    }
}
