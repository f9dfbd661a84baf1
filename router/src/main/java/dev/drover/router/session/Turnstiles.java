package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Reply;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ShardLink;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The advisory locks at which one event loop's writes wait for their {@link Turns}: one connection to each shard. */
final class Turnstiles {
    private final Function<Shard, CompletableFuture<Backend>> connector;
    private final Map<Shard, CompletableFuture<Backend>> connections = new HashMap<>();

    Turnstiles(Function<Shard, CompletableFuture<Backend>> connector) {
        this.connector = connector;
    }

    /** Shuts the turnstile, and gives what opens it. */
    CompletableFuture<Runnable> shut(Shard shard, long key) {
        connections
                .values()
                .removeIf(known -> known.isCompletedExceptionally()
                        || (known.isDone() && !known.join().isOpen()));
        return connections
                .computeIfAbsent(shard, absent -> Futures.attempt(() -> connector.apply(shard)))
                .thenCompose(backend -> ShardLink.standalone(backend)
                        .command("SELECT pg_catalog.pg_advisory_lock(" + key + ")")
                        .thenApply(locked -> () ->
                                backend.query("SELECT pg_catalog.pg_advisory_unlock(" + key + ")", Reply.SWALLOW)));
    }

    void close() {
        connections.values().forEach(connection -> connection.thenAccept(Backend::close));
    }
}
