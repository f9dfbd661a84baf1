package dev.drover.router.load;

import dev.drover.planner.placement.Shard;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The sum of all the tallies that a router has taken since it started. */
public final class LoadTotals {
    /** Statements over more shards than this count as this wide. */
    public static final int MAX_WIDTH = 129;

    /** One shard's statements. {@code latencies[n]} counts those that took under {@link #boundSeconds}(n), and no less. */
    public record OfShard(long requests, long writes, long errors, long nanos, long lockNanos, long[] latencies) {}

    private final Map<Integer, ShardCounts> shards = new HashMap<>();
    private final long[] widths = new long[MAX_WIDTH + 1];

    public static double boundSeconds(int bucket) {
        return Math.pow(2, bucket / 2.0) / 1e6;
    }

    synchronized void add(List<Tally> tallies) {
        for (Tally tally : tallies) {
            tally.shards.forEach((id, counts) ->
                    shards.computeIfAbsent(id, absent -> new ShardCounts()).merge(counts));
            for (int width = 0; width < widths.length; width++) {
                widths[width] += tally.widths[width];
            }
        }
    }

    public synchronized OfShard of(Shard shard) {
        ShardCounts sum = shards.getOrDefault(shard.id(), new ShardCounts());
        return new OfShard(sum.requests, sum.writes, sum.errors, sum.nanos, sum.lockNanos, sum.latencies.clone());
    }

    /** Element n counts the statements that were routed to n shards. */
    public synchronized long[] widths() {
        return widths.clone();
    }
}
