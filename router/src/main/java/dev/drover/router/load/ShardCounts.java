package dev.drover.router.load;

/** The statements that touched one shard. */
final class ShardCounts extends Counts {
    /** Bucket n counts the statements that took under 2^(n/2) microseconds, and not under the bound before it. */
    static final int LATENCY_BUCKETS = 56;

    private static final double SQRT_2 = Math.sqrt(2);

    final long[] latencies = new long[LATENCY_BUCKETS];
    long errors;
    long crossShard;

    void add(Cost cost, boolean withOtherShards) {
        add(cost);
        errors += cost.failed() ? 1 : 0;
        crossShard += withOtherShards ? 1 : 0;
        latencies[bucket(cost.nanos() / 1000)]++;
    }

    void merge(ShardCounts other) {
        add(other);
        errors += other.errors;
        crossShard += other.crossShard;
        for (int i = 0; i < LATENCY_BUCKETS; i++) {
            latencies[i] += other.latencies[i];
        }
    }

    static int bucket(long micros) {
        int bits = Long.SIZE - Long.numberOfLeadingZeros(micros);
        boolean lowerHalf = micros < Long.highestOneBit(micros) * SQRT_2;
        return Math.min(2 * bits - (lowerHalf ? 1 : 0), LATENCY_BUCKETS - 1);
    }
}
