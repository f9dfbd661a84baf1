package dev.drover.router.failover;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** When each key or whole table of a shard was last written through this router. Those that share a bucket count as one. */
public final class RecentWrites {
    private static final int BUCKETS = 1 << 14;

    private final long madeNanos = System.nanoTime();
    private final AtomicReference<@Nullable AtomicLongArray> sinceMade = new AtomicReference<>();

    public static int bucket(String key) {
        return ((key.hashCode() * 0x9E3779B9) >>> 16) & (BUCKETS - 1);
    }

    public void note(int bucket, long nowNanos) {
        AtomicLongArray times = sinceMade.updateAndGet(known -> known != null ? known : new AtomicLongArray(BUCKETS));
        Objects.requireNonNull(times).accumulateAndGet(bucket, nowNanos - madeNanos, Math::max);
    }

    public long lastNanos(int bucket) {
        AtomicLongArray times = sinceMade.get();
        return madeNanos + (times == null ? 0 : times.get(bucket));
    }
}
