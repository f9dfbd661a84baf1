package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.ConnectFailure;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ShardLink;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * The connections of one run. It uses the client's transaction, unless it is detached: then all of it runs on borrowed
 * connections, each with one snapshot for all its queries. Rolling those back removes all that the run made on them.
 */
final class Links {
    private static final String BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ WRITE";

    private final Execution execution;
    private final FanoutSettings settings;
    private final Map<Shard, CompletableFuture<ShardLink>> borrowed = new LinkedHashMap<>();
    private final Map<Shard, ShardLink> held = new HashMap<>();
    private final List<Shard> missing = new ArrayList<>(0);
    private boolean detached;
    private boolean closed;

    Links(Execution execution, FanoutSettings settings) {
        this.execution = execution;
        this.settings = settings;
    }

    CompletableFuture<?> detach(List<Shard> needed) {
        detached = true;
        List<Shard> shards = needed.isEmpty() ? List.of(execution.anyShard()) : needed;
        if (settings.partialResults()) {
            // Taking the snapshots together would need every shard.
            shards.forEach(this::borrow);
            return CompletableFuture.completedFuture(null);
        }
        return withinTimeout(shards, execution.borrowTogether(shards).thenAccept(links -> {
            links.forEach(link -> borrowed.put(link.shard(), CompletableFuture.completedFuture(hold(link))));
        }));
    }

    boolean isDetached() {
        return detached;
    }

    /** A shard for a query that any could run. */
    Shard any() {
        Shard preferred = execution.anyShard();
        if (!detached || (borrowed.containsKey(preferred) && !missing.contains(preferred))) {
            return preferred;
        }
        return borrowed.keySet().stream()
                .filter(shard -> !missing.contains(shard))
                .findFirst()
                .orElse(preferred);
    }

    /** The link on which the run reads the shard's tables. */
    CompletableFuture<ShardLink> reading(Shard shard) {
        return detached ? borrow(shard) : execution.join(shard, Access.READ);
    }

    /** A link outside the client's transaction, in one that may make temporary tables. */
    CompletableFuture<ShardLink> borrow(Shard shard) {
        return borrowed.computeIfAbsent(
                shard,
                absent -> execution
                        .borrow(shard)
                        .thenCompose(link -> hold(link).command(BEGIN).thenApply(begun -> link)));
    }

    private ShardLink hold(ShardLink link) {
        if (closed || missing.contains(link.shard())) {
            link.release();
        } else {
            held.put(link.shard(), link);
        }
        return link;
    }

    /** Does the work on any shard, and on another if that one may be left out of the result. */
    <T> CompletableFuture<T> onAny(Function<ShardLink, CompletableFuture<T>> work) {
        Shard shard = any();
        return withinTimeout(List.of(shard), reading(shard).thenCompose(work))
                .exceptionallyCompose(
                        failure -> leaveOut(shard, failure) ? onAny(work) : CompletableFuture.failedFuture(failure));
    }

    <T> CompletableFuture<T> withinTimeout(List<Shard> shards, CompletableFuture<T> work) {
        if (settings.shardTimeoutMillis() == 0) {
            return work;
        }
        CompletableFuture<T> limited = work.copy();
        ShardTimer timer = timer(shards, limited);
        timer.start();
        return limited.whenComplete((result, failure) -> timer.stop());
    }

    ShardTimer timer(List<Shard> shards, CompletableFuture<?> limited) {
        return new ShardTimer(execution.loop(), settings.shardTimeoutMillis(), shards, limited);
    }

    boolean isLeftOut(Shard shard) {
        return missing.contains(shard);
    }

    /** Goes on without the shard, with a warning, if it is down or slow and the client takes partial results. */
    boolean leaveOut(Shard shard, Throwable failure) {
        if (closed
                || !detached
                || !settings.partialResults()
                || missing.contains(shard)
                || missing.size() + 1 >= borrowed.size()
                || !(Futures.cause(failure) instanceof SqlError error)
                || !(error.isFatal() || ConnectFailure.isUnreachable(error) || ShardTimer.isExpiry(error))) {
            return false;
        }
        missing.add(shard);
        ShardLink link = held.remove(shard);
        if (link != null) {
            link.release();
        }
        execution.countLeftOut(shard);
        execution.notice(
                SqlError.of(SqlState.WARNING, "the result is partial: shard \"" + shard.name() + "\" is missing")
                        .with(SqlError.DETAIL, error.getMessage())
                        .withSeverity("WARNING"));
        return true;
    }

    void close() {
        closed = true;
        held.values().forEach(ShardLink::release);
        held.clear();
    }
}
