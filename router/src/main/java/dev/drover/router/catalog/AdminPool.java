package dev.drover.router.catalog;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/** A few of the router's own sessions on each shard, for short work. */
final class AdminPool implements AutoCloseable {
    static final int TIMEOUT_MILLIS = 30_000;
    private static final int SESSIONS_PER_SHARD = 3;

    private final DatabaseUrl home;
    private final boolean tlsForAllShards;
    private final Map<DatabaseUrl, Sessions> shards = new ConcurrentHashMap<>();
    private volatile boolean closed;

    private record Sessions(Semaphore permits, Deque<AdminSession> idle) {}

    AdminPool(DatabaseUrl home) {
        this(home, false);
    }

    AdminPool(DatabaseUrl home, boolean tlsForAllShards) {
        this.home = home;
        this.tlsForAllShards = tlsForAllShards;
    }

    /** The cluster's shards, as this router is to reach them. */
    Roster roster(JsonSource atHome) {
        Roster roster = Roster.read(atHome);
        return tlsForAllShards ? roster.withTlsOf(home.address()) : roster;
    }

    <T> T atHome(Function<AdminSession, T> work) {
        return call(home, work);
    }

    void runAtHome(Consumer<AdminSession> work) {
        run(home, work);
    }

    void run(DatabaseUrl url, Consumer<AdminSession> work) {
        call(url, session -> {
            work.accept(session);
            return session;
        });
    }

    <T> T call(ShardAddress listed, Function<AdminSession, T> work) {
        return call(home.at(listed), work);
    }

    /** The work must be safe to repeat: a kept session may turn out to have been ended by its server. */
    <T> T call(DatabaseUrl url, Function<AdminSession, T> work) {
        Sessions sessions = shards.computeIfAbsent(
                url, unused -> new Sessions(new Semaphore(SESSIONS_PER_SHARD, true), new ConcurrentLinkedDeque<>()));
        acquire(sessions.permits(), url.address());
        try {
            while (true) {
                AdminSession kept = sessions.idle().poll();
                AdminSession session = kept != null ? kept : AdminSession.open(url, TIMEOUT_MILLIS);
                try {
                    T result = work.apply(session);
                    sessions.idle().push(session);
                    return result;
                } catch (RuntimeException e) {
                    boolean stale = kept != null && session.isBroken();
                    session.close();
                    if (!stale) {
                        throw e;
                    }
                }
            }
        } finally {
            sessions.permits().release();
            if (closed) {
                close();
            }
        }
    }

    private static void acquire(Semaphore permits, ShardAddress address) {
        try {
            if (permits.tryAcquire(TIMEOUT_MILLIS, TimeUnit.MILLISECONDS)) {
                return;
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        throw SqlError.of(SqlState.CANNOT_CONNECT, "the router's own connections to " + address + " don't answer");
    }

    @Override
    public void close() {
        closed = true;
        for (Sessions sessions : shards.values()) {
            for (AdminSession session = sessions.idle().poll();
                    session != null;
                    session = sessions.idle().poll()) {
                session.close();
            }
        }
    }
}
