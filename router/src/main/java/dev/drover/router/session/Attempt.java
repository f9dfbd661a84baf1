package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Lease;
import dev.drover.router.backend.Pool;
import dev.drover.router.backend.Settings;
import dev.drover.router.exec.ShardLink;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Work that fails as one, with what it holds and waits for. Once it has failed it can reach no shard. An attempt within
 * another fails with that, but may also fail alone.
 */
sealed class Attempt permits Lifetime {
    final Session session;

    private final @Nullable Attempt outer;
    private @Nullable Transaction transaction;
    private @Nullable SqlError failure;
    private List<Lease> borrowed = List.of();
    private List<CompletableFuture<?>> waits = List.of();

    Attempt(Session session, @Nullable Attempt outer) {
        this.session = session;
        this.outer = outer;
    }

    /** Ends it, whatever the shards are doing. */
    void fail(SqlError error) {
        if (failure == null) {
            failure = error;
            List.copyOf(waits).forEach(wait -> wait.completeExceptionally(error));
            releaseBorrowed();
        }
    }

    final @Nullable SqlError failure() {
        return failure != null || outer == null ? failure : outer.failure();
    }

    final void requireAlive() {
        SqlError error = failure();
        if (error != null) {
            throw error;
        }
    }

    /** The client's transaction, begun if need be, unless the one that this statement was in has ended. */
    final Transaction transaction() {
        requireAlive();
        if (outer != null) {
            return outer.transaction();
        } else if (transaction == null) {
            transaction = session.transaction();
        } else if (transaction != session.transactionOrNull()) {
            throw ShardLink.transactionEnded();
        }
        return transaction;
    }

    /** The transaction that an outermost attempt has used, even if that has ended. */
    final @Nullable Transaction joined() {
        return transaction;
    }

    /** Has the wait given up if the attempt fails. */
    final <T> CompletableFuture<T> waitFor(CompletableFuture<T> wait) {
        if (failure != null) {
            wait.completeExceptionally(failure);
        } else if (!wait.isDone()) {
            waits = waits.isEmpty() ? new ArrayList<>() : waits;
            waits.add(wait);
            wait.whenComplete((result, thrown) -> waits.removeIf(CompletableFuture::isDone));
        }
        return outer == null ? wait : outer.waitFor(wait);
    }

    final CompletableFuture<Lease> borrow(Shard shard) {
        return borrow(session.pool(shard), session.settings().effective());
    }

    final CompletableFuture<Lease> borrow(Pool pool, Settings settings) {
        return waitFor(pool.acquire(settings, holdsConnections(), null)).thenApply(lease -> {
            keep(lease);
            if (failure() != null) {
                giveBack(lease);
            }
            requireAlive();
            return lease;
        });
    }

    private boolean holdsConnections() {
        if (outer != null) {
            return outer.holdsConnections();
        }
        Transaction current = session.transactionOrNull();
        return !borrowed.isEmpty() || (current != null && current.holdsConnections());
    }

    private void keep(Lease lease) {
        borrowed = borrowed.isEmpty() ? new ArrayList<>() : borrowed;
        borrowed.add(lease);
        if (outer != null) {
            outer.keep(lease);
        }
    }

    final void giveBack(Lease lease) {
        if (borrowed.isEmpty() || !borrowed.remove(lease)) {
            return;
        }
        if (outer != null) {
            outer.giveBack(lease);
        } else {
            lease.backend().abandonWork();
            lease.release();
        }
    }

    final void releaseBorrowed() {
        while (!borrowed.isEmpty()) {
            giveBack(borrowed.getLast());
        }
    }

    final boolean holds(Backend backend) {
        if (failure != null) {
            return false;
        }
        if (outer != null) {
            return outer.holds(backend);
        }
        if (transaction != null && transaction == session.transactionOrNull() && transaction.holds(backend)) {
            return true;
        }
        return borrowed.stream().anyMatch(lease -> lease.backend() == backend);
    }
}
