package dev.drover.spring.store;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.springframework.context.SmartLifecycle;

/** Threads that run while the application context does. They are asked to stop, since an interrupt breaks a connection. */
public abstract class Background implements SmartLifecycle {
    private final List<Thread> threads = new ArrayList<>();
    private final Duration stopLimit;
    private volatile CountDownLatch stopped = new CountDownLatch(0);

    protected Background(Duration stopLimit) {
        this.stopLimit = stopLimit;
    }

    /** Calls {@link #spawn} for each thread. */
    protected abstract void begin();

    /** Wakes threads that wait elsewhere than in {@link #pause}. */
    protected void wake() {}

    protected final void spawn(String name, Runnable loop) {
        threads.add(Thread.ofVirtual().name(name).start(loop));
    }

    /** Returns false as soon as it is time to stop. */
    protected final boolean pause(Duration time) {
        try {
            return !stopped.await(time.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            return false;
        }
    }

    @Override
    public final void start() {
        stopped = new CountDownLatch(1);
        begin();
    }

    @Override
    public final void stop() {
        stopped.countDown();
        wake();
        long deadline = System.nanoTime() + stopLimit.toNanos();
        try {
            for (Thread thread : threads) {
                thread.join(Duration.ofNanos(deadline - System.nanoTime()));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        threads.forEach(Thread::interrupt);
        threads.clear();
    }

    @Override
    public final boolean isRunning() {
        return stopped.getCount() > 0;
    }

    /** Stops after the web server has finished its requests. */
    @Override
    public final int getPhase() {
        return 0;
    }
}
