package dev.drover.router.load;

import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Bounds one key's transactions at a time and its statements a second. Waiters go in order. Any thread may use it. */
public final class KeyGate {
    public static final int UNLIMITED = Integer.MAX_VALUE;

    /** A key that has been quiet may use this much of its rate at once. */
    private static final long BURST_NANOS = 1_000_000_000;

    private final ArrayDeque<CompletableFuture<Void>> waiters = new ArrayDeque<>(0);
    private int concurrency;
    private long nanosEach;
    private int inside;
    private long paidUntilNanos = System.nanoTime() - BURST_NANOS;

    public KeyGate(int concurrency) {
        this.concurrency = concurrency;
    }

    /** A rate of 0 means none. */
    void limit(int newConcurrency, double perSecond) {
        synchronized (this) {
            concurrency = newConcurrency;
            long newNanosEach = perSecond > 0 ? (long) (1e9 / perSecond) : 0;
            if (newNanosEach == 0) {
                paidUntilNanos = System.nanoTime() - BURST_NANOS;
            }
            nanosEach = newNanosEach;
        }
        admitWaiters();
    }

    /**
     * Books one statement, and returns how long it must wait for its turn. If that is over the limit, it books nothing
     * and returns -1.
     */
    public synchronized long book(long nowNanos, long maxWaitNanos) {
        if (nanosEach == 0) {
            return 0;
        }
        long behindNanos = Math.max(paidUntilNanos - nowNanos, -BURST_NANOS);
        if (behindNanos > maxWaitNanos) {
            return -1;
        }
        paidUntilNanos = nowNanos + behindNanos + nanosEach;
        return Math.max(0, behindNanos);
    }

    /** Null if the caller is inside now. Otherwise it is once the future completes; to stop waiting, fail that. */
    public synchronized @Nullable CompletableFuture<Void> enter() {
        if (inside < concurrency && waiters.isEmpty()) {
            inside++;
            return null;
        }
        while (!waiters.isEmpty() && waiters.element().isDone()) {
            waiters.remove();
        }
        CompletableFuture<Void> turn = new CompletableFuture<>();
        waiters.add(turn);
        return turn;
    }

    /** For a transaction that holds locks, which others inside may be waiting for. */
    public synchronized void enterWithoutWaiting() {
        inside++;
    }

    public void leave() {
        synchronized (this) {
            inside--;
        }
        admitWaiters();
    }

    private void admitWaiters() {
        for (CompletableFuture<Void> turn = nextTurn(); turn != null; turn = nextTurn()) {
            if (!turn.complete(null)) {
                synchronized (this) {
                    inside--;
                }
            }
        }
    }

    private synchronized @Nullable CompletableFuture<Void> nextTurn() {
        CompletableFuture<Void> turn = inside < concurrency ? waiters.poll() : null;
        if (turn != null) {
            inside++;
        }
        return turn;
    }

    public synchronized boolean isUnused() {
        return inside == 0 && waiters.isEmpty();
    }

    /** For an error's detail. */
    public synchronized String describe() {
        return "It has %d transactions running of %s, and %d waiting%s."
                .formatted(
                        inside,
                        concurrency == UNLIMITED ? "any number" : concurrency,
                        waiters.stream().filter(turn -> !turn.isDone()).count(),
                        nanosEach == 0 ? "" : "; its rate on this router is %.4g a second".formatted(1e9 / nanosEach));
    }
}
