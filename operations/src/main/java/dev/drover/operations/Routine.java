package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread that does a task with the home shard at each notification or period, and reconnects when it has to. */
public final class Routine implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Routine.class);
    private static final Duration RECONNECT_PAUSE = Duration.ofSeconds(1);
    /** Anyone may send a notification, and a flood of them must not become a flood of work. */
    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(100);

    private static final int ANSWER_LIMIT_MILLIS = 30_000;

    private volatile boolean closed;
    private volatile @Nullable AdminSession session;

    private Routine() {}

    public static Routine start(DatabaseUrl catalog, String channel, Duration period, Consumer<AdminSession> task) {
        Routine routine = new Routine();
        Thread.ofPlatform().name(channel).daemon().start(() -> routine.repeat(catalog, channel, period, task));
        return routine;
    }

    /** Gives up the task under way, if any, without waiting for it. */
    @Override
    public void close() {
        closed = true;
        AdminSession open = session;
        if (open != null) {
            open.abort();
        }
    }

    private void repeat(DatabaseUrl catalog, String channel, Duration period, Consumer<AdminSession> task) {
        while (!closed) {
            try (AdminSession home = AdminSession.open(catalog, ANSWER_LIMIT_MILLIS)) {
                session = home;
                home.script("LISTEN " + channel);
                while (!closed) {
                    task.accept(home);
                    LockSupport.parkNanos(SHORTEST_PAUSE.toNanos());
                    home.awaitNotification((int) period.toMillis());
                }
            } catch (SqlError e) {
                LOG.debug("{} waits for the home shard: {}", channel, e.getMessage());
                LockSupport.parkNanos(RECONNECT_PAUSE.toNanos());
            }
        }
    }
}
