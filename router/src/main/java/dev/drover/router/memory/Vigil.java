package dev.drover.router.memory;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/**
 * Keeps a reader awake for a moment before it sleeps, since waking a thread on an idle core takes about as long as a
 * nearby shard takes to answer. Only a process's sole waiting reader does so, and ever more rarely while it is in vain.
 */
final class Vigil {
    private static final long LIMIT_NANOS = TimeUnit.MICROSECONDS.toNanos(200);
    private static final int MAX_SKIPPED = 255;
    private static final boolean HAS_SPARE_CORE = Runtime.getRuntime().availableProcessors() > 1;
    private static final AtomicInteger WAITING = new AtomicInteger();

    private final BooleanSupplier answered;
    private int skippedLast;
    private int toSkip;

    /** One thread at a time uses it. */
    Vigil(BooleanSupplier answered) {
        this.answered = answered;
    }

    /** Returns when the answer has come, or the reader should sleep. Call {@link #end} once it has the answer. */
    @SuppressWarnings("ThreadPriorityCheck") // Yielding lets the loop or a local shard have this core.
    void begin() {
        if (WAITING.incrementAndGet() > 1
                || !HAS_SPARE_CORE
                || Thread.currentThread().isVirtual()) {
            return;
        }
        if (toSkip > 0) {
            toSkip--;
            return;
        }
        long startNanos = System.nanoTime();
        boolean inTime = true;
        while (inTime && !answered.getAsBoolean()) {
            Thread.yield();
            inTime = WAITING.get() == 1 && System.nanoTime() - startNanos < LIMIT_NANOS;
        }
        skippedLast = inTime ? 0 : Math.min(2 * skippedLast + 1, MAX_SKIPPED);
        toSkip = skippedLast;
    }

    void end() {
        WAITING.decrementAndGet();
    }
}
