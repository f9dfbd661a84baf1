package dev.drover.acceptance.commands;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;

/** A client that runs numbered statements until it is closed, and then reports the first that failed. */
final class Traffic implements AutoCloseable {
    private static final long THINK_NANOS = 10_000_000;

    private final AtomicInteger next;
    private final CompletableFuture<Void> ended;
    private volatile boolean closed;

    Traffic(Endpoint endpoint, int first, IntFunction<String> statement) throws Exception {
        next = new AtomicInteger(first);
        ended = CompletableFuture.runAsync(
                () -> {
                    try (Connection connection = endpoint.connect()) {
                        while (!closed) {
                            Sql.execute(connection, statement.apply(next.get()));
                            next.incrementAndGet();
                            LockSupport.parkNanos(THINK_NANOS);
                        }
                    } catch (SQLException e) {
                        throw new AssertionError("this failed: " + statement.apply(next.get()), e);
                    }
                },
                Thread::startVirtualThread);
        awaitProgress();
    }

    /** Returns once a statement that began after the call has ended. */
    void awaitProgress() throws Exception {
        int now = next.get();
        Await.until(() -> next.get() > now + 1 || ended.isDone(), true);
    }

    /** The number after the last statement that was acknowledged. */
    int next() {
        return next.get();
    }

    @Override
    public void close() {
        closed = true;
        ended.join();
    }
}
