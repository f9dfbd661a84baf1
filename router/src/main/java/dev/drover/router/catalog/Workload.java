package dev.drover.router.catalog;

import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The statements that a router is running, as far as a change of schema must wait for them. */
@FunctionalInterface
public interface Workload {
    /**
     * Completes when no statement that was planned before the epoch, on any of these relations (by their OIDs on the home
     * shard), is still running. {@link Catalog#current()} has reached the epoch when this is called.
     */
    CompletableFuture<Void> drained(long epoch, Set<Integer> relations);
}
