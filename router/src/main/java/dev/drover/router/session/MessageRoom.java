package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.channel.Channel;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Room} that one client's messages take. A large one needs it for its bytes before it is read, and for its
 * weight before it is decoded; a small one by an estimate from its length. A client waits only when its earlier messages
 * have given theirs back, so no two wait for each other.
 */
final class MessageRoom {
    /** A client takes room ahead of its running statement only up to this part of a largest share. */
    private static final int PARTS_AHEAD = 16;

    /** Silence is counted in ticks, so that a pause of the router itself isn't taken for it. */
    private static final int SILENT_TICKS = 5;

    /** Enough for a keyed statement or a COMMIT, which therefore never wait and take no lock. */
    private static final int UNCOUNTED_BYTES = 16 << 10;

    enum Turn {
        GO,
        WAIT,
        REFUSED
    }

    private final Channel channel;
    private final Duration maxWait;
    private final Runnable resume;
    private final BooleanSupplier holdsConnection;
    private final Need bytes = new Need(Room.MESSAGES);
    private final Need weight = new Need(Room.WORK);
    private final Need small = new Need(Room.SMALL_MESSAGES);
    private int uncountedBytes;
    private @Nullable Future<?> stallTimer;
    private int silentTicks;

    MessageRoom(Channel channel, Duration maxWait, Runnable resume, BooleanSupplier holdsConnection) {
        this.holdsConnection = holdsConnection;
        this.channel = channel;
        this.maxWait = maxWait;
        this.resume = resume;
    }

    /** Asked again for the same message until it is {@link #passed}. {@code isNext} if none is ahead of it. */
    Turn admitBytes(int count, boolean isNext) {
        return bytes.admit(count, isNext);
    }

    Turn admitWeight(int count, boolean isNext) {
        return weight.admit(count, isNext);
    }

    /** The message weighs more than it was admitted for. It gives that back before it waits, or two could wait for each other. */
    Turn reweigh(int count, boolean isNext) {
        return weight.grow(count) ? Turn.GO : weight.admit(count, isNext);
    }

    /** Those who have the room may be waiting for a client that holds a connection, and the pools keep such clients few. */
    Turn admitSmall(int estimate, boolean isNext) {
        if (isUncounted(estimate)) {
            return Turn.GO;
        }
        if (isNext && !bytes.hasEarlier && holdsConnection.getAsBoolean() && small.deadline == null) {
            small.admitAnyway(estimate);
        }
        return small.admit(estimate, isNext);
    }

    private boolean isUncounted(int estimate) {
        return uncountedBytes + estimate <= UNCOUNTED_BYTES && !small.admitted && small.deadline == null;
    }

    void passedSmall(int estimate) {
        if (isUncounted(estimate)) {
            uncountedBytes += estimate;
        } else {
            passed();
        }
    }

    /** The session has the message, which keeps its room until {@link #settle}. */
    void passed() {
        bytes.passed();
        weight.passed();
        small.passed();
    }

    /** Every message that was passed has run. */
    void settle() {
        bytes.settle();
        weight.settle();
        small.settle();
        uncountedBytes = 0;
    }

    /** The session waits for its client, which is cut off if it stays silent while others wait for its room. */
    void starved() {
        boolean holds = bytes.share.size() > 0 || small.share.size() > 0;
        if (holds
                && stallTimer == null
                && bytes.deadline == null
                && weight.deadline == null
                && small.deadline == null) {
            long millis = Math.max(1, maxWait.toMillis() / 2 / SILENT_TICKS);
            silentTicks = 0;
            stallTimer =
                    channel.eventLoop().scheduleWithFixedDelay(this::cutOff, millis, millis, TimeUnit.MILLISECONDS);
        }
    }

    void fed() {
        if (stallTimer != null) {
            stallTimer.cancel(false);
            stallTimer = null;
        }
    }

    private void cutOff() {
        if (++silentTicks < SILENT_TICKS) {
            return;
        }
        if (bytes.keepsOthersWaiting() || weight.keepsOthersWaiting() || small.keepsOthersWaiting()) {
            channel.pipeline()
                    .fireExceptionCaught(
                            SqlError.of(
                                    SqlState.OUT_OF_MEMORY,
                                    "terminating connection because it stopped halfway through a request, and others need the room"));
        }
    }

    void release() {
        fed();
        passed();
        settle();
    }

    private final class Need {
        private final Room room;
        private final Room.Share share;
        private boolean hasEarlier;
        private boolean admitted;
        private long current;
        private @Nullable Future<?> deadline;
        private boolean expired;

        Need(Room room) {
            this.room = room;
            share = room.newShare();
        }

        Turn admit(long count, boolean isNext) {
            current = count;
            if (!admitted && isNext && !bytes.hasEarlier) {
                return await();
            }
            long total = share.size() + count;
            admitted = admitted || (total <= room.largestShare() / PARTS_AHEAD && share.tryResize(total));
            return admitted ? Turn.GO : Turn.WAIT;
        }

        boolean grow(long count) {
            long earlier = Math.max(0, share.size() - current);
            current = count;
            admitted = earlier == 0 && share.tryResize(count);
            if (!admitted) {
                share.tryResize(earlier);
            }
            return admitted;
        }

        void admitAnyway(long count) {
            share.tryResize(count);
            admitted = true;
        }

        boolean keepsOthersWaiting() {
            return share.size() > 0 && room.isAwaited();
        }

        private Turn await() {
            if (deadline == null && !share.tryResize(current)) {
                fed();
                share.resize(current).thenRunAsync(resume, channel.eventLoop());
                deadline = channel.eventLoop().schedule(this::expire, maxWait.toMillis(), TimeUnit.MILLISECONDS);
            }
            if (share.size() < Math.min(current, room.largestShare())) {
                return expired ? Turn.REFUSED : Turn.WAIT;
            }
            endWait();
            admitted = true;
            return Turn.GO;
        }

        private void expire() {
            expired = true;
            resume.run();
        }

        private void endWait() {
            expired = false;
            if (deadline != null) {
                deadline.cancel(false);
                deadline = null;
            }
        }

        void passed() {
            if (deadline != null) {
                share.release();
            }
            endWait();
            hasEarlier = true;
            admitted = false;
        }

        void settle() {
            if (hasEarlier) {
                hasEarlier = false;
                share.tryResize(admitted ? current : 0);
            }
        }
    }
}
