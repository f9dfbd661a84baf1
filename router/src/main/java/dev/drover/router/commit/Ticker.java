package dev.drover.router.commit;

import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a task again and again on a virtual thread, with a pause between runs, until it is closed. */
public final class Ticker implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Ticker.class);

    private final Thread thread;

    public Ticker(String name, Duration pause, Runnable task) {
        thread = Thread.ofVirtual().name(name).start(() -> repeat(name, pause, task));
    }

    private static void repeat(String name, Duration pause, Runnable task) {
        while (!Thread.currentThread().isInterrupted()) {
            try {
                task.run();
            } catch (RuntimeException e) {
                LOG.error("A round of {} failed", name, e);
            }
            pause(pause);
        }
    }

    /** Sleeps; an interrupt ends the sleep and stays set. */
    static void pause(Duration duration) {
        try {
            Thread.sleep(duration);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}
