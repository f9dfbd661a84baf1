package dev.drover.router.session;

import dev.drover.planner.Heap;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Weight;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * A part of the heap that all clients of this process share. It is an eighth larger than one client's largest share, so
 * that the largest request leaves room for modest ones. Unless the room goes in order, those overtake it while it waits.
 */
final class Room {
    /** The bytes of large messages, from when they start to arrive until they have run. */
    static final Room MESSAGES = new Room(Heap.share(8, Integer.MAX_VALUE), false);

    /** Their {@link Weight}, which is known once they have arrived. */
    static final Room WORK = new Room(Weight.MAX, false);

    /** An estimate of the bytes that the other messages take with their plans, until they have run. */
    static final Room SMALL_MESSAGES = new Room(Heap.share(8, Integer.MAX_VALUE), true);

    /** The bytes that have been read ahead of busy sessions. Nobody waits for these. */
    static final Room READ_AHEAD = new Room(Heap.share(16, Integer.MAX_VALUE), false);

    /** The bytes of statements, portals and rows that clients have the router keep. Nobody waits for these. */
    static final Room KEPT = new Room(Heap.share(4, Integer.MAX_VALUE), false);

    private final long largestShare;
    private final boolean inOrder;
    private final Set<Share> waiting = new LinkedHashSet<>();
    private long free;

    Room(long largestShare, boolean inOrder) {
        this.inOrder = inOrder;
        this.largestShare = largestShare;
        free = largestShare + largestShare / 8;
    }

    static SqlError full(String what) {
        return SqlError.of(SqlState.OUT_OF_MEMORY, "the router has no room for " + what)
                .with(SqlError.DETAIL, "Other clients are using the part of its heap that is set aside for that.")
                .with(SqlError.HINT, "Try again, send less at a time, or give the router a larger heap.");
    }

    long largestShare() {
        return largestShare;
    }

    synchronized boolean isAwaited() {
        return !waiting.isEmpty();
    }

    Share newShare() {
        return new Share();
    }

    private void admitWaiting() {
        for (Iterator<Share> each = waiting.iterator(); each.hasNext(); ) {
            Share share = each.next();
            if (share.take(share.wanted)) {
                each.remove();
                share.admitted.complete(null);
            } else if (inOrder) {
                return;
            }
        }
    }

    /** What one client holds. A size past the largest share counts as that. */
    final class Share {
        private volatile long size;
        private long wanted;
        private CompletableFuture<Void> admitted = Session.DONE;

        long size() {
            return size;
        }

        /** Gives up any wait. Shrinking always succeeds. */
        boolean tryResize(long next) {
            if (admitted.isDone() && next == size) {
                return true;
            }
            synchronized (Room.this) {
                boolean waited = waiting.remove(this);
                admitted = Session.DONE;
                boolean shrinks = next < size;
                boolean taken = (next <= size || !inOrder || waiting.isEmpty()) && take(next);
                if (shrinks || waited) {
                    admitWaiting();
                }
                return taken;
            }
        }

        /** Completes on any thread, and under the room's lock. */
        CompletableFuture<Void> resize(long next) {
            synchronized (Room.this) {
                if (!tryResize(next)) {
                    wanted = next;
                    admitted = new CompletableFuture<>();
                    waiting.add(this);
                }
                return admitted;
            }
        }

        void release() {
            tryResize(0);
        }

        private boolean take(long next) {
            long granted = Math.min(next, largestShare);
            long more = granted - size;
            if (more > free) {
                return false;
            }
            free -= more;
            size = granted;
            return true;
        }
    }
}
