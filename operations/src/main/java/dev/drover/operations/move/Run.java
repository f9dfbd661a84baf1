package dev.drover.operations.move;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * What the steps of one run share. A run lasts as long as its claim, or until something goes wrong.
 *
 * @param move as it was when the run began
 */
record Run(Move move, Ledger ledger, Sessions sessions, Side source, Side target, Consumer<PausePoint> pausePoints) {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(1);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(100);
    private static final Duration SILENCE = Duration.ofSeconds(1);

    static Run of(Move move, Ledger ledger, Sessions sessions, Consumer<PausePoint> pausePoints) {
        return new Run(
                move,
                ledger,
                sessions,
                new Side(sessions, move, move.sourceId()),
                new Side(sessions, move, move.targetId()),
                pausePoints);
    }

    List<Side> sides() {
        return List.of(source, target);
    }

    Stream forward() {
        return new Stream(this, move.name(), source, target);
    }

    Stream back() {
        return new Stream(this, move.name() + "_back", target, source);
    }

    void reach(PausePoint point) {
        pausePoints.accept(point);
        sessions.requireRunning();
    }

    /** Polls until the condition holds or the run is stopped. If that takes long, the move's message says for what. */
    void await(String what, BooleanSupplier condition) {
        await(() -> what, condition);
    }

    void await(Supplier<String> what, BooleanSupplier condition) {
        long start = System.nanoTime();
        boolean said = false;
        for (long pause = FIRST_PAUSE.toNanos();
                !condition.getAsBoolean();
                pause = Math.min(pause * 5 / 4, LONGEST_PAUSE.toNanos())) {
            if (!said && System.nanoTime() - start > SILENCE.toNanos()) {
                said = true;
                ledger.say("Waiting for " + what.get() + ".");
            }
            sessions.sleep(Duration.ofNanos(pause));
        }
        if (said) {
            ledger.say(null);
        }
    }

    /** Waits, with nobody waiting behind it, for the transactions that a call lists now, given its earlier answer. */
    void awaitListed(Side side, String call, Object subject, String what) {
        String sql = "SELECT " + call;
        AtomicReference<String> left = new AtomicReference<>(side.session().value(sql, subject, null));
        await(
                what + " to end on shard " + side.name() + "; see pg_stat_activity and pg_prepared_xacts there",
                () -> "{}".equals(left.get())
                        || "{}"
                                .equals(left.updateAndGet(
                                        earlier -> side.session().value(sql, subject, earlier))));
    }

    /** For a call that makes PostgreSQL wait for the transactions that are running. */
    void afterOlderTransactions(Side side, Runnable call) {
        ledger.say("Waiting for older transactions on shard " + side.name() + " to end.");
        call.run();
        ledger.say(null);
    }
}
