package dev.drover.acceptance.move;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.operations.ClusterJobs;
import dev.drover.operations.JobRunner;
import dev.drover.operations.move.PausePoint;
import dev.drover.router.login.DatabaseUrl;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** A job runner that can be held at a move's pause points, and killed. */
final class Mover implements AutoCloseable {
    private final DatabaseUrl catalog;
    private final Map<PausePoint, Pause> armed = new ConcurrentHashMap<>();
    private JobRunner runner;

    /** Holds the first thread that reaches its point, until it is closed. */
    static final class Pause implements AutoCloseable {
        private final CompletableFuture<Boolean> reached = new CompletableFuture<>();
        private final CompletableFuture<Boolean> released = new CompletableFuture<>();

        void await() {
            reached.orTimeout(1, TimeUnit.MINUTES).join();
        }

        boolean isReached() {
            return reached.isDone();
        }

        @Override
        public void close() {
            released.complete(true);
        }
    }

    Mover(Endpoint home) {
        catalog = DatabaseUrl.parse(home.url());
        runner = start();
    }

    Pause pauseAt(PausePoint point) {
        Pause pause = new Pause();
        armed.put(point, pause);
        return pause;
    }

    void disarm() {
        armed.clear();
    }

    /** Its connections break, and another runner starts. */
    void kill() {
        runner.close();
        runner = start();
    }

    @Override
    public void close() {
        runner.close();
    }

    private JobRunner start() {
        return JobRunner.start(catalog, new ClusterJobs(catalog, major -> Optional.empty()), point -> {
            Pause pause = armed.remove(point);
            if (pause != null) {
                pause.reached.complete(true);
                pause.released.join();
            }
        });
    }
}
