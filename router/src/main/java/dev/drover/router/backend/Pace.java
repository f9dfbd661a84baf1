package dev.drover.router.backend;

import java.util.concurrent.TimeUnit;

/**
 * What has been seen of one statement shape: whether it is fast and small enough to run prepared, and to queue other
 * clients behind. Event loops update it without locks, since a lost update only delays the verdict.
 */
public final class Pace {
    static final int MAX_RESULT_BYTES = 64 << 10;

    private static final long FAST_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
    private static final long SLOW_NANOS = TimeUnit.MILLISECONDS.toNanos(150);
    private static final int FIRST_RUNS_NEEDED = 3;
    private static final int MAX_RUNS_NEEDED = 1 << 14;

    private int fastRuns;
    private int runsNeeded = FIRST_RUNS_NEEDED;

    public boolean qualifies() {
        return fastRuns >= runsNeeded;
    }

    /**
     * A slow run counts for nothing either way: on a busy machine it is usually the machine.
     *
     * @return whether this is the run that made the shape qualify
     */
    public boolean ranAlone(long nanos, long resultBytes) {
        if (resultBytes > MAX_RESULT_BYTES) {
            fastRuns = 0;
        } else if (nanos < FAST_NANOS && fastRuns < runsNeeded) {
            return ++fastRuns >= runsNeeded;
        }
        return false;
    }

    /** A generic plan may suit some values badly. */
    public void ranPrepared(long nanos) {
        if (nanos > SLOW_NANOS) {
            offended();
        }
    }

    /** It failed, or held others up. Each offence doubles the proof needed. */
    void offended() {
        if (qualifies()) {
            runsNeeded = Math.min(2 * runsNeeded, MAX_RUNS_NEEDED);
        }
        fastRuns = 0;
    }
}
