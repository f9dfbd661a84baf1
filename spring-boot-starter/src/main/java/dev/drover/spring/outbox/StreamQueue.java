package dev.drover.spring.outbox;

import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** Streams that wait for one of a relay's workers, each once. What doesn't fit is found by a later poll. */
final class StreamQueue {
    private static final int CAPACITY = 10_000;

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final LinkedHashSet<EventStream> waiting = new LinkedHashSet<>();
    private boolean closed;

    void offer(EventStream stream) {
        locked(() -> {
            if (!closed && waiting.size() < CAPACITY && waiting.add(stream)) {
                changed.signal();
            }
            return waiting;
        });
    }

    /** Waits for a stream; empty once the queue is closed. */
    Optional<EventStream> take() {
        return locked(() -> {
            while (waiting.isEmpty() && !closed) {
                changed.awaitUninterruptibly();
            }
            return closed ? Optional.empty() : Optional.of(waiting.removeFirst());
        });
    }

    boolean isEmpty() {
        return locked(waiting::isEmpty);
    }

    void close() {
        locked(() -> {
            closed = true;
            changed.signalAll();
            return waiting;
        });
    }

    private <T> T locked(Supplier<T> work) {
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }
}
