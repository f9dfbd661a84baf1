package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SoleKey;
import dev.drover.router.load.KeyGate;
import dev.drover.router.load.PoolShares;
import io.netty.util.concurrent.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Holds a client's keyed statements to their key's limits, and to its share of the pool. A client stays inside the
 * gates that it has entered until its transaction ends.
 */
final class KeyAdmission {
    private final Session session;
    private final List<KeyGate> entered = new ArrayList<>(2);
    private PoolShares.@Nullable User poolUser;
    private @Nullable KeyGate poolGate;
    /** Tells a turn that comes after its transaction has ended. */
    private long transactions;

    private boolean lockedRows;

    KeyAdmission(Session session) {
        this.session = session;
    }

    /** Null if the planned statement may run now. Otherwise it may when the future completes. */
    @Nullable
    CompletableFuture<?> admit(Run run, SoleKey key, boolean alone) {
        boolean sharesConnection = alone && ShapeNotes.of(run.plan()).pace.qualifies();
        KeyGate limit = session.services().limits().gate(key);
        if (limit == null) {
            return sharesConnection ? null : enterPool(run, key);
        }
        CompletableFuture<?> admitted = orDone(awaitRate(run, key, limit))
                .thenCompose(turn -> orDone(entered.contains(limit) ? null : enter(run, key, limit)))
                .thenCompose(inside -> orDone(sharesConnection ? null : enterPool(run, key)));
        return admitted.isDone() && !admitted.isCompletedExceptionally() ? null : admitted;
    }

    /** The statement is about to run. */
    void note(Plan plan) {
        lockedRows |= plan.locksRows();
    }

    boolean isLimited(SoleKey key) {
        return session.services().limits().gate(key) != null;
    }

    private static CompletableFuture<?> orDone(@Nullable CompletableFuture<?> wait) {
        return wait == null ? Session.DONE : wait;
    }

    private @Nullable CompletableFuture<?> awaitRate(Run run, SoleKey key, KeyGate gate) {
        long waitNanos = gate.book(System.nanoTime(), maxWaitNanos());
        if (waitNanos < 0) {
            throw overLimit(key, gate);
        }
        if (waitNanos == 0 || holdsLocks()) {
            return null;
        }
        CompletableFuture<Void> turn = run.attempt.waitFor(new CompletableFuture<>());
        session.loop().schedule(() -> turn.complete(null), waitNanos, TimeUnit.NANOSECONDS);
        return turn;
    }

    /** Only a transaction's first key counts, as that is the one for which it takes a connection. */
    private @Nullable CompletableFuture<?> enterPool(Run run, SoleKey key) {
        if (poolUser != null) {
            return null;
        }
        poolUser = new PoolShares.User(
                session.settings().currentRole(),
                run.map().owner(key.keyspace(), key.slot()).id(),
                key.keyspace().id(),
                key.key());
        poolGate = session.worker().poolShares().gate(poolUser);
        return enter(run, key, poolGate);
    }

    private @Nullable CompletableFuture<?> enter(Run run, SoleKey key, KeyGate gate) {
        CompletableFuture<Void> turn = null;
        if (holdsLocks()) {
            gate.enterWithoutWaiting();
        } else {
            turn = gate.enter();
        }
        if (turn == null) {
            entered.add(gate);
            return null;
        }
        return await(run, key, gate, turn);
    }

    /** The turn comes on another client's thread. */
    private CompletableFuture<?> await(Run run, SoleKey key, KeyGate gate, CompletableFuture<Void> turn) {
        long transaction = transactions;
        CompletableFuture<Void> inside = run.attempt.waitFor(new CompletableFuture<>());
        Future<?> timer = session.loop()
                .schedule(
                        () -> inside.completeExceptionally(overLimit(key, gate)), maxWaitNanos(), TimeUnit.NANOSECONDS);
        turn.thenRunAsync(
                () -> {
                    if (inside.isDone() || transaction != transactions) {
                        gate.leave();
                    } else {
                        entered.add(gate);
                        inside.complete(null);
                    }
                },
                session.loop());
        return inside.whenComplete((done, failure) -> {
            timer.cancel(false);
            turn.cancel(false);
        });
    }

    /** Those inside a gate may be waiting for such a client, so it must not wait for them. */
    private boolean holdsLocks() {
        Transaction transaction = session.transactionOrNull();
        return lockedRows
                || !session.kept().isEmpty()
                || (transaction != null
                        && transaction.participants().stream().anyMatch(each -> each.wrote || each.mayHoldState));
    }

    private long maxWaitNanos() {
        return session.worker().pools().limits().maxWait().toNanos();
    }

    private SqlError overLimit(SoleKey key, KeyGate gate) {
        boolean ofPool = gate == poolGate;
        return SqlError.of(
                        SqlState.TOO_MANY_CONNECTIONS,
                        "this key of keyspace \"" + key.keyspace().name() + "\" is over its "
                                + (ofPool ? "share of the pool" : "limit"))
                .with(
                        SqlError.DETAIL,
                        "Its turn did not come within " + TimeUnit.NANOSECONDS.toMillis(maxWaitNanos()) + " ms. "
                                + gate.describe())
                .with(
                        SqlError.HINT,
                        ofPool
                                ? "End its long transactions, or raise the router's pool size."
                                : "Try again later, or change the limit with drover tenant limit.");
    }

    /** The client is outside any transaction, or has gone. */
    void leave() {
        transactions++;
        lockedRows = false;
        while (!entered.isEmpty()) {
            entered.removeLast().leave();
        }
        if (poolUser != null && poolGate != null) {
            session.worker().poolShares().dropIfUnused(poolUser, poolGate);
        }
        poolUser = null;
        poolGate = null;
    }
}
