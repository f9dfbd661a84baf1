package dev.drover.router.failover;

import dev.drover.router.catalog.AdminSession;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** This router's share of one shard's connection budget, which the pools of all its roles and event loops draw on. */
public final class Allowance {
    /** A share that hasn't been renewed for so long may have gone to other routers. */
    private static final long VALID_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** The pools that were refused a connection, with how many more each could use. */
    private final Map<Object, Integer> wishes = new HashMap<>();
    /** Those of them that have none at all, oldest first. They come before any other. */
    private final Set<Object> starving = new LinkedHashSet<>();

    private volatile int budget;
    private int share;
    private int open;
    private long renewedNanos;

    /** For all routers together; 0 if there is none. */
    public int budget() {
        return budget;
    }

    synchronized void setBudget(int connections) {
        if (budget == 0) {
            share = 0;
        }
        budget = connections;
    }

    /** Counts one more connection, unless that would be too many. A quarter is kept for those who hold another. */
    public synchronized boolean take(Object pool, boolean hasNone, boolean holdsAnother, int wished) {
        boolean itsTurn = starving.isEmpty() || starving.contains(pool) || holdsAnother;
        if (budget == 0 || (itsTurn && open < limit(holdsAnother) && System.nanoTime() - renewedNanos < VALID_NANOS)) {
            open++;
            withdraw(pool);
            return true;
        }
        wishes.put(pool, wished);
        if (hasNone) {
            starving.add(pool);
        }
        return false;
    }

    /** The pool waits for nothing any more. */
    public synchronized void withdraw(Object pool) {
        wishes.remove(pool);
        starving.remove(pool);
    }

    public synchronized void giveBack() {
        open--;
    }

    /** Whether a pool must close a connection that has come free, and not use it again. */
    public boolean wantsBack(Object pool, boolean forOneWhoHoldsAnother) {
        if (budget == 0) {
            return false;
        }
        synchronized (this) {
            boolean othersStarve = starving.size() > (starving.contains(pool) ? 1 : 0);
            return open > limit(forOneWhoHoldsAnother)
                    || (othersStarve && !forOneWhoHoldsAnother && open == limit(false));
        }
    }

    /** Whether unused connections are in somebody's way. */
    public boolean isTight() {
        if (budget == 0) {
            return false;
        }
        synchronized (this) {
            return open > limit(false) || (!wishes.isEmpty() && open == limit(false));
        }
    }

    private int limit(boolean withReserve) {
        return withReserve || share < 2 ? share : share - Math.max(1, share / 4);
    }

    /** Asks the shard for a new share. While it is asked, the router may still use up the old one. */
    void renew(AdminSession shard, UUID secret) {
        int wanted;
        int held;
        synchronized (this) {
            int connections =
                    open + wishes.values().stream().mapToInt(Integer::intValue).sum();
            wanted = Math.max(2, connections + Math.ceilDiv(connections, 3));
            held = Math.max(open, share);
        }
        long askedNanos = System.nanoTime();
        int granted = (int) shard.number("SELECT drover.claim_connections(?, ?, ?, ?)", secret, budget, wanted, held);
        synchronized (this) {
            share = granted;
            renewedNanos = askedNanos;
        }
    }

    @Override
    public synchronized String toString() {
        return "This router has " + open + " connections there, and a share of " + share + " in the budget of " + budget
                + ".";
    }
}
