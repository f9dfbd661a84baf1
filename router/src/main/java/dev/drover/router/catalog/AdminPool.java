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
    private final Map<ShardAddress, Sessions> shards = new ConcurrentHashMap<>();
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
        return call(home.address(), work);
    }

    void runAtHome(Consumer<AdminSession> work) {
        run(home.address(), work);
    }

    void run(ShardAddress address, Consumer<AdminSession> work) {
        call(address, session -> {
            work.accept(session);
            return session;
        });
    }

    /** The work must be safe to repeat: a kept session may turn out to have been ended by its server. */
    <T> T call(ShardAddress address, Function<AdminSession, T> work) {
        Sessions sessions = shards.computeIfAbsent(
                address,
                unused -> new Sessions(new Semaphore(SESSIONS_PER_SHARD, true), new ConcurrentLinkedDeque<>()));
        acquire(sessions.permits(), address);
        try {
            while (true) {
                AdminSession kept = sessions.idle().poll();
                AdminSession session = kept != null ? kept : AdminSession.open(home.at(address), TIMEOUT_MILLIS);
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
