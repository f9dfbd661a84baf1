package dev.drover.router.observe;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.shadow.Shadow;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Counts a router's rare events, and holds whoever follows its statements. Any thread may use it. */
public final class Observers {
    private final AtomicLongArray failures = new AtomicLongArray(Failure.values().length);
    private final Map<String, Long> leftOut = new ConcurrentHashMap<>();
    private volatile @Nullable Consumer<Finished> listener;
    private volatile @Nullable Shadow shadow;

    @SuppressWarnings("EnumOrdinal")
    public void countFailure(SqlError error) {
        failures.incrementAndGet(Failure.of(error).ordinal());
    }

    @SuppressWarnings("EnumOrdinal")
    public long failures(Failure kind) {
        return failures.get(kind.ordinal());
    }

    public void countLeftOut(Shard shard) {
        leftOut.merge(shard.name(), 1L, Long::sum);
    }

    /** How many partial results have lacked the shard. */
    public long leftOut(Shard shard) {
        return leftOut.getOrDefault(shard.name(), 0L);
    }

    /** The listener is called on event loops, so it must not block. */
    public void listen(@Nullable Consumer<Finished> toStatements) {
        listener = toStatements;
    }

    public @Nullable Consumer<Finished> listener() {
        return listener;
    }

    public void mirrorTo(@Nullable Shadow target) {
        shadow = target;
    }

    public @Nullable Shadow shadow() {
        return shadow;
    }
}
