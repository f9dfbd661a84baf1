package dev.drover.router.commit;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.commit.BarrierHold.Blocked;
import dev.drover.router.exec.Futures;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The readers' side of atomic visibility, for one event loop. A commit across shards locks the barrier on all of them
 * before it shows on any, and keeps each lock until it shows there. So snapshots taken while the barrier is held on
 * all their shards see each such commit whole or not at all. Readers that come together share one hold.
 */
public final class Barrier implements AutoCloseable {
    /** The order in which readers and commits lock shards. The home shard is last, so that it decides for free. */
    static final Comparator<Shard> ORDER = Comparator.comparingInt(Shard::id).reversed();

    private static final int MAX_HOLDS = 3;
    private static final int MAX_ATTEMPTS = 10;
    private static final Duration ADMITS_FOR = Duration.ofMillis(3);
    private static final Duration HOLD_LIMIT = Duration.ofSeconds(1);
    private static final Duration STEP_ASIDE = Duration.ofMillis(100);
    private static final Duration WAIT_LIMIT = Duration.ofSeconds(20);

    private final EventLoop loop;
    private final List<BarrierHold> holds = new ArrayList<>();
    private final Deque<BarrierHold> free = new ArrayDeque<>();
    private final List<Batch> batches = new ArrayList<>();
    private final List<Reader<?>> waiting = new ArrayList<>();

    /** {@code connector} opens a connection outside any pool, as the router's own role; it is called on the loop. */
    public Barrier(EventLoop loop, Function<Shard, CompletableFuture<Backend>> connector) {
        this.loop = loop;
        for (int i = 0; i < MAX_HOLDS; i++) {
            holds.add(new BarrierHold(loop, connector));
        }
        free.addAll(holds);
    }

    /**
     * Calls {@code takeSnapshots} while no commit across these shards is half done. Commits wait for its future, so get
     * connections and Parse first, and complete it at BindComplete. If it takes over a second the barrier is let go:
     * its result is passed to {@code discard} and it is called again. Cancel the returned future to stop waiting.
     */
    public <T> CompletableFuture<T> around(
            Collection<Shard> shards, Supplier<CompletableFuture<T>> takeSnapshots, Consumer<T> discard) {
        Reader<T> reader = new Reader<>(Set.copyOf(shards), takeSnapshots, discard);
        admit(reader);
        return reader.result;
    }

    private void admit(Reader<?> reader) {
        if (reader.result.isDone()) {
            return;
        }
        for (Batch batch : batches) {
            if (batch.admits(reader)) {
                batch.add(reader);
                return;
            }
        }
        waiting.add(reader);
        startBatch();
    }

    private void startBatch() {
        if (!waiting.isEmpty() && !free.isEmpty()) {
            Batch batch = new Batch(free.pop(), waiting);
            waiting.clear();
            batches.add(batch);
            batch.acquire();
        }
    }

    /** Call it on the loop. */
    @Override
    public void close() {
        holds.forEach(BarrierHold::close);
    }

    private Future<?> after(Duration delay, Runnable action) {
        return loop.schedule(action, delay.toNanos(), TimeUnit.NANOSECONDS);
    }

    private final class Batch {
        private final BarrierHold hold;
        private final Set<Shard> shards = new HashSet<>();
        private final List<Reader<?>> queued;
        private boolean connected;
        private @Nullable Future<?> holdLimit;
        private long heldSinceNanos;
        private int inside;
        private boolean ended;

        Batch(BarrierHold hold, List<Reader<?>> readers) {
            this.hold = hold;
            this.queued = new ArrayList<>(readers);
            readers.forEach(reader -> shards.addAll(reader.shards));
        }

        void acquire() {
            hold.connect(shards)
                    .thenCompose(ready -> {
                        connected = true;
                        return hold.lock(shards);
                    })
                    .whenComplete((held, failure) -> {
                        if (failure == null) {
                            open();
                        } else {
                            end();
                            queued.forEach(reader -> reader.blocked(Futures.cause(failure), connected));
                        }
                    });
        }

        /** Until it is held, it may be stuck on a shard that a reader of fewer shards has no need to wait for. */
        boolean admits(Reader<?> reader) {
            return holdLimit == null
                    ? shards.equals(reader.shards)
                    : System.nanoTime() - heldSinceNanos < ADMITS_FOR.toNanos() && shards.containsAll(reader.shards);
        }

        void add(Reader<?> reader) {
            if (holdLimit == null) {
                queued.add(reader);
            } else {
                inside++;
                reader.run(this);
            }
        }

        private void open() {
            heldSinceNanos = System.nanoTime();
            holdLimit = after(HOLD_LIMIT, this::end);
            inside = queued.size();
            queued.forEach(reader -> reader.run(this));
        }

        /** Whether the barrier was held for all of the reader's time inside. */
        boolean leave() {
            boolean intact = !ended && hold.isIntact();
            if (--inside == 0) {
                // Later in this turn, so that readers who arrive in it can still come in.
                loop.execute(() -> {
                    if (inside == 0) {
                        end();
                    }
                });
            }
            return intact;
        }

        private void end() {
            if (ended) {
                return;
            }
            ended = true;
            if (holdLimit != null) {
                holdLimit.cancel(false);
            }
            batches.remove(this);
            hold.unlock();
            free.push(hold);
            startBatch();
        }
    }

    private final class Reader<T> {
        final Set<Shard> shards;
        final CompletableFuture<T> result = new CompletableFuture<>();
        private final Supplier<CompletableFuture<T>> takeSnapshots;
        private final Consumer<T> discard;
        private long waitingSinceNanos = System.nanoTime();
        private int attempts;

        Reader(Set<Shard> shards, Supplier<CompletableFuture<T>> takeSnapshots, Consumer<T> discard) {
            this.shards = shards;
            this.takeSnapshots = takeSnapshots;
            this.discard = discard;
        }

        void run(Batch batch) {
            if (result.isDone()) {
                batch.leave();
                return;
            }
            Futures.attempt(takeSnapshots).whenComplete((taken, failure) -> {
                boolean intact = batch.leave();
                if (failure != null) {
                    result.completeExceptionally(Futures.cause(failure));
                } else if (!intact || !result.complete(taken)) {
                    retry(taken);
                }
            });
        }

        private void retry(T taken) {
            try {
                discard.accept(taken);
            } catch (RuntimeException e) {
                result.completeExceptionally(e);
            }
            if (++attempts == MAX_ATTEMPTS) {
                giveUp("Starting the statement on its shards took over a second, " + MAX_ATTEMPTS + " times running.");
            }
            waitingSinceNanos = System.nanoTime();
            admit(this);
        }

        void blocked(Throwable failure, boolean connected) {
            if (!(failure instanceof Blocked blocked)) {
                result.completeExceptionally(failure);
            } else if (!shards.contains(blocked.shard)) {
                admit(this);
            } else if (!blocked.isWorthRetrying(connected)) {
                result.completeExceptionally(blocked.reason);
            } else if (System.nanoTime() - waitingSinceNanos > WAIT_LIMIT.toNanos()) {
                giveUp("A commit on shard \"" + blocked.shard.name() + "\" has not ended in " + WAIT_LIMIT.toSeconds()
                        + " s, or that shard doesn't answer; see drover.in_doubt.");
            } else {
                after(STEP_ASIDE, () -> admit(this));
            }
        }

        private void giveUp(String reason) {
            result.completeExceptionally(
                    SqlError.of(SqlState.LOCK_NOT_AVAILABLE, "could not get a consistent view of several shards")
                            .with(SqlError.DETAIL, reason));
        }
    }
}
