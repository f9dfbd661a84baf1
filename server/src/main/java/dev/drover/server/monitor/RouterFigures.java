package dev.drover.server.monitor;

import dev.drover.planner.placement.Shard;
import dev.drover.router.Router;
import dev.drover.router.backend.PoolUse;
import dev.drover.router.failover.ServerReport;
import dev.drover.router.failover.ServerState;
import dev.drover.router.failover.Servers;
import dev.drover.router.load.LoadTotals;
import dev.drover.router.observe.Failure;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;

/** The figures that a router has in memory. */
final class RouterFigures {
    private RouterFigures() {}

    static List<Sample> of(Router router, List<PoolUse> pools) {
        List<Sample> samples = new ArrayList<>();
        samples.add(Sample.of(Figure.CLIENTS, router.clientCount()));
        samples.add(Sample.of(Figure.CLIENTS_LIMIT, router.config().maxClients()));
        samples.add(Sample.of(Figure.EPOCH, (double) router.catalog().current().epoch()));
        for (Failure kind : Failure.values()) {
            samples.add(Sample.of(
                    Figure.ERRORS_TOTAL, (double) router.observers().failures(kind), "outcome", kind.label()));
        }
        for (Shard shard : router.catalog().current().map().shards()) {
            LoadTotals.OfShard load = router.loadTotals().of(shard);
            samples.addAll(List.of(
                    of(shard, Figure.PARTIAL_RESULTS_TOTAL, (double)
                            router.observers().leftOut(shard)),
                    of(shard, Figure.SHARD_WRITES_TOTAL, (double) load.writes()),
                    of(shard, Figure.SHARD_ERRORS_TOTAL, (double) load.errors()),
                    of(shard, Figure.SHARD_ROW_LOCK_WAIT_SECONDS_TOTAL, load.lockNanos() / 1e9)));
            samples.addAll(ofPools(
                    shard,
                    pools.stream().filter(pool -> pool.shard().equals(shard)).toList()));
        }
        Servers servers = router.catalog().servers();
        samples.add(Sample.of(Figure.FAILOVERS_TOTAL, (double) servers.failovers()));
        samples.add(Sample.of(Figure.REPLICA_READS_TOTAL, (double) servers.replicaReads()));
        servers.reports().stream().filter(server -> !server.primary()).forEach(replica -> addReplica(replica, samples));
        return samples;
    }

    private static void addReplica(ServerReport replica, List<Sample> samples) {
        String[] labels = {
            "shard", replica.shard().name(), "replica", replica.address().hostAndPort()
        };
        samples.add(Sample.of(Figure.REPLICA_UP, replica.state() == ServerState.STREAMING ? 1 : 0, labels));
        if (replica.lagSeconds() != null) {
            samples.add(Sample.of(Figure.REPLICA_LAG_SECONDS, replica.lagSeconds(), labels));
        }
        if (replica.lagBytes() != null) {
            samples.add(Sample.of(Figure.REPLICA_LAG_BYTES, replica.lagBytes().doubleValue(), labels));
        }
    }

    private static List<Sample> ofPools(Shard shard, List<PoolUse> pools) {
        double fullest = pools.stream()
                .mapToDouble(pool -> (double) pool.busy() / pool.size())
                .max()
                .orElse(0);
        return List.of(
                Sample.of(Figure.POOL_CONNECTIONS, sum(pools, PoolUse::busy), "shard", shard.name(), "state", "busy"),
                Sample.of(Figure.POOL_CONNECTIONS, sum(pools, PoolUse::idle), "shard", shard.name(), "state", "idle"),
                of(shard, Figure.POOL_WAITING, sum(pools, PoolUse::waiting)),
                of(shard, Figure.POOL_FULLEST_RATIO, fullest));
    }

    private static int sum(List<PoolUse> pools, ToIntFunction<PoolUse> measure) {
        return pools.stream().mapToInt(measure).sum();
    }

    private static Sample of(Shard shard, Figure figure, double value) {
        return Sample.of(figure, value, "shard", shard.name());
    }
}
