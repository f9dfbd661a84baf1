package dev.drover.operations.move;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/**
 * Looks on while a run works or waits. It reports progress, and stops the run when a user asks for something else, a
 * table changes, too much WAL is kept, or someone's DDL waits for the move.
 */
final class Watch implements AutoCloseable {
    private static final Duration TICK = Duration.ofMillis(200);
    private static final int TICKS_PER_LOOK = 5;
    private static final int ANSWER_LIMIT_MILLIS = 30_000;
    private static final int LOOKS_IN_TREND = 4;
    private static final long HARMLESS_LAG_BYTES = 1 << 20;

    private final Run run;
    private final Progress progress;
    private final CountDownLatch ended = new CountDownLatch(1);
    private final ReentrantLock stopping = new ReentrantLock();
    private final Map<Side, AdminSession> sessions = new HashMap<>();
    private final Deque<Long> lags = new ArrayDeque<>();

    /** The run is to end, and another to begin after the pause. */
    static final class Yield extends RuntimeException {
        private static final long serialVersionUID = 1;
        final Duration pause;

        Yield(Duration pause) {
            super(null, null, false, false);
            this.pause = pause;
        }
    }

    Watch(Run run, Progress progress) {
        this.run = run;
        this.progress = progress;
    }

    Watch start() {
        Thread.ofVirtual().start(this::watch);
        return this;
    }

    /** Runs something that writers are waiting for, and so must not be cut short. */
    boolean undisturbed(BooleanSupplier work) {
        stopping.lock();
        try {
            run.sessions().requireRunning();
            return work.getAsBoolean();
        } finally {
            stopping.unlock();
        }
    }

    static void requireWalWithinLimit(Side side, AdminSession session, Move move) {
        for (String kept : session.column(
                "SELECT pg_size_pretty(kept_bytes) FROM drover.stream_slot WHERE stream IN (?, ?) AND kept_bytes > ?",
                move.name(),
                move.name() + "_back",
                move.maxWalBytes())) {
            throw SqlError.of(
                            SqlState.CONFIGURATION_LIMIT_EXCEEDED,
                            "the move kept " + kept + " of WAL on shard " + side.name() + ", more than max_wal_bytes")
                    .with(
                            SqlError.HINT,
                            "Move fewer slots at a time, throttle less, choose a time with fewer writes and no long"
                                    + " transactions, or raise max_wal_bytes.");
        }
    }

    @Override
    public void close() {
        ended.countDown();
    }

    private void watch() {
        try {
            for (long tick = 1; !ended.await(TICK.toMillis(), TimeUnit.MILLISECONDS); tick++) {
                Move now = run.ledger().read();
                progress.report(now);
                if (!Objects.equals(now.request(), run.move().request()) && heedsRequests(now.step())) {
                    throw new Yield(Duration.ZERO);
                } else if (tick % TICKS_PER_LOOK == 0 && now.step().compareTo(Step.COPYING) >= 0) {
                    look(now);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException e) {
            stop(e);
        }
    }

    private void stop(RuntimeException reason) {
        stopping.lock();
        try {
            if (ended.getCount() > 0) {
                run.sessions().stop(reason);
            }
        } finally {
            stopping.unlock();
        }
    }

    private static boolean heedsRequests(Step step) {
        return step != Step.STREAMING_BACK && step != Step.CLEANING_UP;
    }

    private void look(Move now) {
        if (now.step().compareTo(Step.CLEANING_UP) >= 0 || now.undecided()) {
            return;
        }
        for (Side side : run.sides()) {
            AdminSession session = sessions.computeIfAbsent(
                    side, key -> run.sessions().open(side.id(), ANSWER_LIMIT_MILLIS, new Properties()));
            requireWalWithinLimit(side, session, now);
            side.requireUnchanged(session, now);
            if (session.isTrue("drover.move_is_in_the_way(?)", now.id())) {
                run.ledger().note("A step was begun again, to let DDL on shard " + side.name() + " go first.");
                throw new Yield(Duration.ofSeconds(1));
            }
            if (side.id() == (now.targetOwns() ? now.targetId() : now.sourceId())) {
                reportLag(now, session);
            }
        }
    }

    private void reportLag(Move now, AdminSession owner) {
        List<String> found = owner.column(
                "SELECT lag_bytes FROM drover.stream_slot WHERE slot_name = ?",
                (now.targetOwns() ? run.back() : run.forward()).name());
        if (found.isEmpty()) {
            return;
        }
        long lag = Long.parseLong(found.getFirst());
        run.ledger().set("lag_bytes = ?", lag);
        lags.addLast(lag);
        if (lags.size() < LOOKS_IN_TREND) {
            return;
        }
        long gained = lags.removeFirst() - lag;
        if (gained > 0 && now.step() == Step.CATCHING_UP) {
            long period = TICK.toMillis() * TICKS_PER_LOOK * (LOOKS_IN_TREND - 1);
            run.ledger().set("time_left = ? * interval '1 s'", lag * period / gained / 1000);
        } else if (gained <= 0 && lag > HARMLESS_LAG_BYTES && now.step() != Step.VERIFYING) {
            run.ledger()
                    .setIf(
                            "time_left = NULL, message = ?",
                            "step IN ('catching up', 'rolling back') AND message IS NULL",
                            "Shard " + (now.targetOwns() ? now.source() : now.target()) + " isn't catching up. Look"
                                    + " there for locks and for errors in the log. Otherwise the keys are written"
                                    + " faster than one worker applies: cancel, and move fewer slots at a time or when"
                                    + " there are fewer writes.");
        }
    }
}
