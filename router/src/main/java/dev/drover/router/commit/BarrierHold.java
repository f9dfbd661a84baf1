package dev.drover.router.commit;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Reply;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ShardLink;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** A set of the router's own connections, one to a shard, that holds the barrier for one batch of readers at a time. */
final class BarrierHold {
    /** Commits queue behind a reader that waits, so it soon steps aside. */
    private static final Duration LOCK_TIMEOUT = Duration.ofMillis(100);

    private static final Duration SILENCE_LIMIT = Duration.ofSeconds(2);

    /** After this a shard takes the lock from a router that has frozen. */
    private static final Duration SHARD_PATIENCE = Duration.ofSeconds(5);

    private static final Duration TRUSTED_FOR = SHARD_PATIENCE.minusSeconds(1);
    private static final String SET_UP = "SET statement_timeout = 0; SET lock_timeout = " + LOCK_TIMEOUT.toMillis()
            + "; SET idle_in_transaction_session_timeout = " + SHARD_PATIENCE.toMillis();

    /** Why the barrier could not be had, and where. */
    static final class Blocked extends RuntimeException {
        private static final long serialVersionUID = 1;

        final transient Shard shard;
        final transient Throwable reason;

        Blocked(Shard shard, Throwable reason) {
            super(null, null, false, false);
            this.shard = shard;
            this.reason = reason;
        }

        /** A commit held it, or a connection turned out to be dead; a shard that is down fails the next attempt. */
        boolean isWorthRetrying(boolean connected) {
            return connected
                    && reason instanceof SqlError error
                    && (error.is(SqlState.LOCK_NOT_AVAILABLE) || error.isFatal());
        }
    }

    private final EventLoop loop;
    private final Function<Shard, CompletableFuture<Backend>> connector;
    private final Map<Shard, Backend> connections = new HashMap<>();
    private final List<Backend> locked = new ArrayList<>();
    private long lockingSinceNanos;
    private boolean closed;

    BarrierHold(EventLoop loop, Function<Shard, CompletableFuture<Backend>> connector) {
        this.loop = loop;
        this.connector = connector;
    }

    /** Fails with {@link Blocked}, once every attempt has ended. */
    CompletableFuture<?> connect(Set<Shard> shards) {
        connections.values().removeIf(backend -> !backend.isOpen());
        return CompletableFuture.allOf(shards.stream()
                .filter(shard -> !connections.containsKey(shard))
                .map(shard -> blame(
                        shard, Futures.attempt(() -> connector.apply(shard)).thenAccept(this::adopt)))
                .toArray(CompletableFuture<?>[]::new));
    }

    private void adopt(Backend backend) {
        connections.put(backend.shard(), backend);
        backend.query(SET_UP, Reply.SWALLOW);
        if (closed) {
            backend.close();
        }
    }

    /** Locks the connected shards one after another. Fails with {@link Blocked}; {@link #unlock} either way. */
    CompletableFuture<?> lock(Set<Shard> shards) {
        lockingSinceNanos = System.nanoTime();
        Future<?> silence =
                loop.schedule(() -> locked.getLast().close(), SILENCE_LIMIT.toMillis(), TimeUnit.MILLISECONDS);
        CompletableFuture<?> chain = CompletableFuture.completedFuture(shards);
        for (Backend backend : connections.values().stream()
                .filter(each -> shards.contains(each.shard()))
                .sorted((one, other) -> Barrier.ORDER.compare(one.shard(), other.shard()))
                .toList()) {
            chain = chain.thenCompose(previous -> blame(backend.shard(), lock(backend)));
        }
        return chain.whenComplete((held, failure) -> silence.cancel(false));
    }

    private CompletableFuture<?> lock(Backend backend) {
        locked.add(backend);
        return ShardLink.standalone(backend)
                .command("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT drover.hold_barrier()");
    }

    /** Whether no shard can have taken its lock back since {@link #lock}. */
    boolean isIntact() {
        return System.nanoTime() - lockingSinceNanos < TRUSTED_FOR.toNanos()
                && locked.stream().allMatch(Backend::isOpen);
    }

    void unlock() {
        locked.forEach(backend -> backend.query("ROLLBACK", Reply.SWALLOW));
        locked.clear();
    }

    void close() {
        closed = true;
        connections.values().forEach(Backend::close);
    }

    private static CompletableFuture<?> blame(Shard shard, CompletableFuture<?> step) {
        return step.exceptionally(failure -> {
            throw new Blocked(shard, Futures.cause(failure));
        });
    }
}
