package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.WriteTurns;
import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * One read-committed write on several shards. Its parts must take their snapshots together, so as to see no half of a
 * commit, yet lock rows one shard after another, so as not to deadlock with a write like it. A write takes its snapshot
 * only when it runs, so each part first calls drover.await_turn, which says that it has one and then waits.
 *
 * <pre>
 * in turn             bind the parts, which locks their tables; shut the turnstiles of all but the first
 * under the barrier   start every part, and hear from each
 * in turn             when a part has ended, open the next one's turnstile
 * </pre>
 */
final class Turns implements WriteTurns {
    private static final String HAS_SNAPSHOT = "DR100";

    private final Run run;
    private final List<Shard> shards;
    private final long key = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    private final List<ShardPortal> portals = new ArrayList<>();
    private final Map<Shard, CompletableFuture<Runnable>> turnstiles = new HashMap<>();
    private final Map<Shard, CompletableFuture<Void>> started = new HashMap<>();
    private final List<CompletableFuture<Void>> ended = new ArrayList<>();

    Turns(Run run, List<Shard> shards) {
        this.run = run;
        this.shards = shards;
    }

    @Override
    public CompletableFuture<Void> take(
            BiFunction<Shard, String, Request> statement, Function<RowSource, CompletableFuture<Void>> execute) {
        CompletableFuture<?> bound = Session.DONE;
        for (Shard shard : shards) {
            boolean first = shard.equals(shards.getFirst());
            if (!first) {
                turnstiles.put(shard, run.session.worker().turnstiles().shut(shard, key));
            }
            String wait = "(SELECT drover.await_turn(" + (first ? "NULL" : key) + "))";
            bound = bound.thenCompose(previous -> run.join(shard, Access.WRITE)).thenCompose(link -> {
                portals.add(link.open(statement.apply(shard, wait)));
                return portals.getLast().bound();
            });
        }
        CompletableFuture<Void> all = bound.thenCompose(ready -> Futures.all(List.copyOf(turnstiles.values())))
                .thenCompose(shut -> Snapshots.together(run, shards, () -> start(execute), late -> tooLate()))
                .thenCompose(snapshots -> {
                    for (int i = 1; i < shards.size(); i++) {
                        Shard next = shards.get(i);
                        ended.get(i - 1).thenRun(() -> open(next));
                    }
                    return Futures.all(ended).thenAccept(parts -> {});
                });
        return run.attempt.waitFor(all).whenComplete((done, failure) -> shards.forEach(this::open));
    }

    private CompletableFuture<?> start(Function<RowSource, CompletableFuture<Void>> execute) {
        List<CompletableFuture<?>> heard = new ArrayList<>();
        for (ShardPortal portal : portals) {
            CompletableFuture<Void> snapshot = new CompletableFuture<>();
            started.put(portal.shard(), snapshot);
            ended.add(execute.apply(portal));
            // A part that can't match any row ends without a word.
            heard.add(CompletableFuture.anyOf(snapshot, ended.getLast()));
        }
        return Futures.all(heard);
    }

    /** The parts have started, so unlike a read this can't start again. */
    private static void tooLate() {
        throw SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not start the write on all its shards at once")
                .with(SqlError.DETAIL, "A shard took over a second to start its part.")
                .with(SqlError.HINT, "Retry it. If that fails too, run it under REPEATABLE READ.");
    }

    private void open(Shard shard) {
        CompletableFuture<Runnable> turnstile = turnstiles.remove(shard);
        if (turnstile != null) {
            turnstile.thenAccept(Runnable::run);
        }
    }

    /** Whether the notice was a part's word that it has its snapshot. */
    boolean hears(Backend from, ByteBuf notice) {
        CompletableFuture<Void> snapshot = started.get(from.shard());
        if (snapshot == null || !Frames.readError(notice, from.charset()).code().equals(HAS_SNAPSHOT)) {
            return false;
        }
        snapshot.complete(null);
        return true;
    }
}
