package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.failover.Allowance;
import dev.drover.router.failover.Replica;
import dev.drover.router.failover.Site;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One role's connections to a shard's primary or to one of its replicas, on one event loop. */
public final class Pool {
    private static final int MAX_CONNECTING = 4;
    private static final long RESERVED_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private record Waiter(Settings settings, boolean holdsAnother, long sinceNanos, CompletableFuture<Lease> lease) {}

    private final Pools pools;
    private final Account account;
    private final Shard shard;
    private final @Nullable Replica replica;
    private final @Nullable Site site;
    private final Allowance allowance;
    private final Set<Backend> ofReplica = new HashSet<>(0);
    private final ArrayDeque<Lease> idle = new ArrayDeque<>();
    private final ArrayDeque<Waiter> waiters = new ArrayDeque<>();
    private final Returns returns = new Returns();
    private final Lanes lanes = new Lanes(settings -> acquire(settings, false, null));
    private int counted;
    private int connecting;
    private boolean wishing;
    private long failedAtNanos;
    private @Nullable SqlError lastFailure;

    Pool(Pools pools, Account account, Shard shard, @Nullable Replica replica) {
        this.pools = pools;
        this.account = account;
        this.shard = shard;
        this.replica = replica;
        site = pools.site(shard);
        allowance = replica == null && site != null ? site.allowance() : new Allowance();
    }

    /**
     * A connection with these settings. To stop waiting, fail the future. A caller that {@code holdsAnother} goes first
     * and may use the reserve.
     */
    public CompletableFuture<Lease> acquire(Settings settings, boolean holdsAnother, @Nullable Object client) {
        CompletableFuture<Void> own = returns.awaitedBy(client);
        if (own != null) {
            return afterReturn(own, settings, holdsAnother, client);
        }
        Lease lease = takeIdle(settings, client);
        if (lease != null && lease.has(settings)) {
            return CompletableFuture.completedFuture(lease);
        }
        Waiter waiter = new Waiter(settings, holdsAnother, System.nanoTime(), new CompletableFuture<>());
        if (lease != null) {
            serve(waiter, lease);
            return waiter.lease;
        }
        if (holdsAnother) {
            waiters.addFirst(waiter);
        } else {
            waiters.addLast(waiter);
        }
        grow();
        return waiter.lease;
    }

    private CompletableFuture<Lease> afterReturn(
            CompletableFuture<Void> own, Settings settings, boolean holdsAnother, @Nullable Object client) {
        CompletableFuture<Lease> wanted = new CompletableFuture<>();
        own.thenCompose(back -> acquire(settings, holdsAnother, client)).whenComplete((lease, failure) -> {
            if (failure != null) {
                wanted.completeExceptionally(failure);
            } else if (!wanted.complete(lease)) {
                lease.release();
            }
        });
        return wanted;
    }

    Returns returns() {
        return returns;
    }

    /**
     * The client's own last one if it used sequences there, so that its currval works; else the most recently used with
     * these settings, whose caches are warm; else the longest idle. While the pool has room to grow, a connection stays
     * reserved for a moment after a client has used sequences on it.
     */
    private @Nullable Lease takeIdle(Settings settings, @Nullable Object client) {
        Lease best = null;
        Lease own = null;
        for (Lease lease : idle) {
            if (!lease.backend().isOpen()) {
                continue;
            }
            if (client != null && lease.sequenceUser == client) {
                own = own == null || lease.sequencesUsedAtNanos - own.sequencesUsedAtNanos > 0 ? lease : own;
            } else if (!isReserved(lease) && (best == null || !best.has(settings))) {
                best = lease;
                if (client == null && lease.has(settings)) {
                    break;
                }
            }
        }
        Lease taken = own != null ? own : best;
        idle.remove(taken);
        return taken;
    }

    private boolean isReserved(Lease lease) {
        return lease.sequenceUser != null
                && counted + connecting < pools.limits().size()
                && lastFailure == null
                && System.nanoTime() - lease.sequencesUsedAtNanos < RESERVED_NANOS;
    }

    private void serve(Waiter waiter, Lease lease) {
        lease.hasServed = true;
        lease.apply(waiter.settings).whenComplete((ready, failure) -> {
            if (failure != null) {
                lease.release();
                waiter.lease.completeExceptionally(failure);
            } else if (!waiter.lease.complete(lease)) {
                lease.release();
            }
        });
    }

    void offer(Lease lease) {
        if (lease.kept) {
            lease.kept = false;
            counted++;
        }
        Waiter next = nextWaiter();
        if (lease.hasServed && allowance.wantsBack(this, next != null && next.holdsAnother)) {
            lease.backend().close();
        } else if (next != null && !isReserved(lease)) {
            serve(waiters.remove(), lease);
        } else if (counted > pools.limits().size()) {
            lease.backend().close();
        } else {
            lease.idleSinceNanos = System.nanoTime();
            idle.addFirst(lease);
        }
        returns.arrived(lease);
    }

    private @Nullable Waiter nextWaiter() {
        while (!waiters.isEmpty() && waiters.element().lease.isDone()) {
            waiters.remove();
        }
        return waiters.peek();
    }

    void keep(Lease lease) {
        if (!lease.kept && lease.backend().isOpen()) {
            lease.kept = true;
            counted--;
            grow();
        }
    }

    private Lease adopt(Backend backend) {
        Lease lease = new Lease(this, backend);
        counted++;
        if (replica != null) {
            ofReplica.add(backend);
        }
        backend.whenClosed(() -> {
            ofReplica.remove(backend);
            allowance.giveBack();
            idle.remove(lease);
            if (!lease.kept) {
                counted--;
            }
            grow();
        });
        return lease;
    }

    private void grow() {
        Waiter first = nextWaiter();
        if (first == null || (lastFailure != null && System.nanoTime() - failedAtNanos < RETRY_NANOS)) {
            return;
        }
        int limit = first.holdsAnother
                ? pools.limits().sizeWithReserve()
                : pools.limits().size();
        if (counted + connecting >= limit || connecting >= Math.min(waiters.size(), MAX_CONNECTING)) {
            return;
        }
        int wished = Math.min(waiters.size(), limit - counted) - connecting;
        wishing = !allowance.take(this, counted + connecting == 0, first.holdsAnother, wished);
        if (wishing) {
            return;
        }
        connecting++;
        account.connect(shard, replica).whenComplete((backend, failure) -> {
            connecting--;
            if (failure == null) {
                lastFailure = null;
                offer(adopt(backend));
                serveFromIdle();
                grow();
            } else {
                allowance.giveBack();
                connectFailed((SqlError) (failure instanceof SqlError ? failure : failure.getCause()));
            }
        });
    }

    private void connectFailed(@Nullable SqlError error) {
        lastFailure = error;
        failedAtNanos = System.nanoTime();
        if (error == null || (error.is(SqlState.TOO_MANY_CONNECTIONS) && replica == null)) {
            pools.closeOneIdle(shard);
        } else if (counted == 0 || ConnectFailure.isUnreachable(error)) {
            List<Waiter> refused = List.copyOf(waiters);
            waiters.clear();
            refused.forEach(waiter -> waiter.lease.completeExceptionally(error));
        }
    }

    long epoch() {
        return pools.epoch();
    }

    boolean closeOneIdle() {
        Lease oldest = idle.pollLast();
        if (oldest != null) {
            oldest.backend().close();
        }
        return oldest != null;
    }

    /** Pipelines the read with other clients', unless those connections are all behind. */
    public boolean share(Settings settings, SharedRead read) {
        // A busy lane would never give its connection back.
        return (lanes.isEmpty() || !allowance.wantsBack(this, false)) && lanes.share(settings, read);
    }

    void tick(long nowNanos) {
        lanes.tick();
        long maxIdleNanos = pools.limits().maxIdle().toNanos();
        while (!idle.isEmpty() && nowNanos - idle.getLast().idleSinceNanos > maxIdleNanos) {
            closeOneIdle();
        }
        shed();
        if (!waiters.isEmpty()) {
            long maxWaitNanos = pools.limits().maxWait().toNanos();
            for (Waiter waiter : List.copyOf(waiters)) {
                if (nowNanos - waiter.sinceNanos > maxWaitNanos) {
                    waiter.lease.completeExceptionally(exhausted());
                }
            }
            waiters.removeIf(waiter -> waiter.lease.isDone());
            serveFromIdle();
            grow();
        }
    }

    /** Gives up the connections that lead nowhere, and an unused one if the budget is needed elsewhere. */
    private void shed() {
        if (wishing && nextWaiter() == null) {
            wishing = false;
            allowance.withdraw(this);
        }
        if (replica != null && !replica.isStreaming()) {
            String reason = "the replica has stopped following its primary";
            List.copyOf(ofReplica).forEach(backend -> backend.cutOff(reason));
            connectFailed(SqlError.of(SqlState.CANNOT_CONNECT, reason));
        } else if (replica == null && site != null && site.silence() != null) {
            List.copyOf(idle).forEach(lease -> closeOneIdle());
        } else if (!idle.isEmpty() && allowance.isTight()) {
            closeOneIdle();
        }
    }

    /** Hands out connections whose reservation has lapsed. */
    private void serveFromIdle() {
        for (Waiter waiter = nextWaiter(); waiter != null; waiter = nextWaiter()) {
            Lease lease = takeIdle(waiter.settings, null);
            if (lease == null) {
                return;
            }
            serve(waiters.remove(), lease);
        }
    }

    private SqlError exhausted() {
        String detail = "Waited %d ms. Role \"%s\" has %d connections in use of %d, and %d statements waiting."
                .formatted(
                        pools.limits().maxWait().toMillis(),
                        account.role(),
                        counted,
                        pools.limits().size(),
                        waiters.size());
        if (allowance.budget() > 0) {
            detail += " " + allowance;
        }
        return SqlError.of(SqlState.TOO_MANY_CONNECTIONS, "no connection to shard \"" + shard.name() + "\" came free")
                .with(
                        SqlError.DETAIL,
                        lastFailure == null ? detail : detail + " Last failure: " + lastFailure.getMessage())
                .with(
                        SqlError.HINT,
                        "End long transactions, or raise "
                                + (wishing ? "the shard's connection budget." : "the router's pool size."));
    }

    PoolUse use() {
        return new PoolUse(
                shard,
                counted - idle.size(),
                idle.size(),
                waiters.size(),
                pools.limits().size());
    }

    boolean isEmpty() {
        return counted == 0 && connecting == 0 && waiters.isEmpty() && !wishing;
    }
}
