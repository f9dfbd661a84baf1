package dev.drover.operations.move;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.time.Duration;
import java.util.function.IntConsumer;
import java.util.function.IntPredicate;

/**
 * Attempts at something that holds writers up while it waits. The first wait only milliseconds. If the workload never
 * leaves so short a gap, later ones wait longer, and come further apart.
 */
final class Patience {
    private static final int FIRST_MILLIS = 8;
    private static final int SHORT_ATTEMPTS = 10;
    private static final int LONGEST_MILLIS = 2000;
    private static final int PAUSE_FACTOR = 3;

    private Patience() {}

    static void until(Run run, String what, IntPredicate attempt) {
        int millis = FIRST_MILLIS;
        int failures = 0;
        while (!attempt.test(millis)) {
            if (++failures >= SHORT_ATTEMPTS) {
                millis = Math.min(LONGEST_MILLIS, millis * 3 / 2);
                run.ledger().say("Waiting for " + what + ".");
            }
            run.sessions().sleep(Duration.ofMillis((long) millis * PAUSE_FACTOR));
        }
        if (failures >= SHORT_ATTEMPTS) {
            run.ledger().say(null);
        }
    }

    /** Repeats a statement, which is a transaction of its own, until it gets its locks. */
    static void forLock(Run run, String what, IntConsumer statement) {
        until(run, what, millis -> gotLock(() -> statement.accept(millis)));
    }

    static boolean gotLock(Runnable work) {
        try {
            work.run();
            return true;
        } catch (SqlError e) {
            if (e.is(SqlState.LOCK_NOT_AVAILABLE) || e.is(SqlState.DEADLOCK_DETECTED)) {
                return false;
            }
            throw e;
        }
    }
}
