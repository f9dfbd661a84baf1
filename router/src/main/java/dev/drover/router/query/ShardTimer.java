package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import io.netty.channel.EventLoop;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Applies drover.shard_timeout to one wait for a shard. It stands still while the shard waits for its reader. */
final class ShardTimer {
    private final EventLoop loop;
    private final long limitMillis;
    private final List<Shard> shards;
    private final CompletableFuture<?> limited;
    private long leftNanos;
    private long startedNanos;
    private @Nullable Future<?> alarm;

    /** Fails {@code limited} when the time is up. A limit of 0 never is. */
    ShardTimer(EventLoop loop, long limitMillis, List<Shard> shards, CompletableFuture<?> limited) {
        this.loop = loop;
        this.limitMillis = limitMillis;
        this.shards = shards;
        this.limited = limited;
        leftNanos = TimeUnit.MILLISECONDS.toNanos(limitMillis);
    }

    void start() {
        if (limitMillis > 0 && alarm == null && !limited.isDone()) {
            startedNanos = System.nanoTime();
            alarm = loop.schedule(() -> limited.completeExceptionally(expiry()), leftNanos, TimeUnit.NANOSECONDS);
        }
    }

    void stop() {
        if (alarm != null) {
            alarm.cancel(false);
            alarm = null;
            leftNanos -= System.nanoTime() - startedNanos;
        }
    }

    static boolean isExpiry(SqlError error) {
        return FanoutSettings.SHARD_TIMEOUT.equals(error.fields().get(SqlError.ROUTINE));
    }

    private SqlError expiry() {
        String names = shards.stream().map(shard -> '"' + shard.name() + '"').collect(Collectors.joining(" or "));
        return SqlError.of(SqlState.QUERY_CANCELED, "shard " + names + " did not answer within " + limitMillis + " ms")
                .with(SqlError.HINT, "The limit is the setting " + FanoutSettings.SHARD_TIMEOUT + ".")
                .with(SqlError.ROUTINE, FanoutSettings.SHARD_TIMEOUT);
    }
}
