package dev.drover.router.backend;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One connection's cancel requests. Each travels on a connection of its own, so it can arrive late. */
final class Cancels {
    /** Short work ends by itself sooner than a cancel could end it. */
    private static final int FIRST_AFTER_MILLIS = 10;

    private static final int AGAIN_AFTER_MILLIS = 100;
    private static final int MAX_ATTEMPTS = 100;

    private final Backend backend;
    private final Supplier<CompletableFuture<?>> send;
    private int underWay;
    /** Stands for the current effort to stop all work, if there is one. */
    private @Nullable Object effort;

    Cancels(Backend backend, Supplier<CompletableFuture<?>> send) {
        this.backend = backend;
        this.send = send;
    }

    boolean areUnderWay() {
        return underWay > 0;
    }

    boolean areInsistent() {
        return effort != null;
    }

    CompletableFuture<?> sendOne() {
        underWay++;
        return send.get()
                .whenCompleteAsync(
                        (done, failure) -> {
                            underWay--;
                            if (failure != null) {
                                // It may yet arrive, and strike some other client's statement.
                                backend.close();
                            }
                            backend.runQuietActions();
                        },
                        backend.loop());
    }

    /** Cancels again and again, since each request stops one statement, until {@link #desist} or for ten seconds. */
    void insist() {
        effort = new Object();
        later(effort, MAX_ATTEMPTS, FIRST_AFTER_MILLIS);
    }

    void desist() {
        effort = null;
    }

    private void later(Object of, int attemptsLeft, int millis) {
        backend.loop().schedule(() -> attempt(of, attemptsLeft), millis, TimeUnit.MILLISECONDS);
    }

    private void attempt(Object of, int attemptsLeft) {
        if (effort != of || !backend.isOpen()) {
            return;
        }
        if (attemptsLeft == 0) {
            backend.close();
        } else {
            backend.cancel();
            later(of, attemptsLeft - 1, AGAIN_AFTER_MILLIS);
        }
    }
}
