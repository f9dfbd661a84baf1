package dev.drover.server.monitor;

import dev.drover.planner.placement.Shard;
import dev.drover.router.Router;
import dev.drover.router.load.LoadTotals;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot.HistogramDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** The router's own buckets as Prometheus histograms. Micrometer's would have to count each statement again. */
final class Histograms implements MultiCollector {
    /** From 128 microseconds to 67 seconds, doubling. */
    private static final int[] LATENCY_BOUNDS =
            IntStream.iterate(14, bucket -> bucket <= 52, bucket -> bucket + 2).toArray();

    private static final int[] WIDTH_BOUNDS = {1, 2, 3, 4, 8, 16, 32, 64, 128};

    private final Router router;

    Histograms(Router router) {
        this.router = router;
    }

    @Override
    public MetricSnapshots collect() {
        HistogramSnapshot.Builder latency = HistogramSnapshot.builder()
                .name("drover_shard_statement_seconds")
                .help("How long the statements routed to the shard took");
        for (Shard shard : router.catalog().current().map().shards()) {
            LoadTotals.OfShard load = router.loadTotals().of(shard);
            latency.dataPoint(HistogramDataPointSnapshot.builder()
                    .labels(Labels.of("shard", shard.name()))
                    .classicHistogramBuckets(buckets(load.latencies(), LATENCY_BOUNDS, LoadTotals::boundSeconds))
                    .sum(load.nanos() / 1e9)
                    .build());
        }
        long[] widths = router.loadTotals().widths();
        HistogramSnapshot width = HistogramSnapshot.builder()
                .name("drover_statement_shards")
                .help("How many shards statements were routed to")
                .dataPoint(HistogramDataPointSnapshot.builder()
                        .classicHistogramBuckets(buckets(widths, WIDTH_BOUNDS, shards -> shards))
                        .sum(IntStream.range(0, widths.length)
                                .mapToDouble(shards -> (double) shards * widths[shards])
                                .sum())
                        .build())
                .build();
        return MetricSnapshots.of(latency.build(), width);
    }

    /** Joins fine buckets into coarse ones, each of which ends with one of the {@code lasts}. */
    private static ClassicHistogramBuckets buckets(long[] fine, int[] lasts, IntToDoubleFunction boundOf) {
        ClassicHistogramBuckets.Builder coarse = ClassicHistogramBuckets.builder();
        int first = 0;
        for (int last : lasts) {
            coarse.bucket(
                    boundOf.applyAsDouble(last),
                    Arrays.stream(fine, first, last + 1).sum());
            first = last + 1;
        }
        return coarse.bucket(
                        Double.POSITIVE_INFINITY,
                        Arrays.stream(fine, first, fine.length).sum())
                .build();
    }
}
