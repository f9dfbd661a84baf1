package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.backend.ConnectFailure;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks one server for its standing again and again, on a thread of its own, so that a silent one delays no other. */
final class Watch {
    private static final Logger LOG = LoggerFactory.getLogger(Watch.class);
    private static final Duration CALM_PERIOD = Duration.ofSeconds(1);
    private static final Duration ALERT_PERIOD = Duration.ofMillis(200);
    /** The address may lead to another server by now, which only a new connection finds. */
    private static final Duration SESSION_LIFE = Duration.ofSeconds(10);

    private static final int ANSWER_LIMIT_SECONDS = 3;
    /** The first may be this process's own pause. */
    private static final int TIMEOUTS_OF_SILENCE = 2;

    final CompletableFuture<Void> firstLook = new CompletableFuture<>();

    private final Servers servers;
    private final Site site;
    private final @Nullable Replica replica;
    private final Thread thread = Thread.ofVirtual().name("drover-watch").unstarted(this::watch);
    private volatile @Nullable AdminSession session;
    private volatile boolean closed;
    private volatile @Nullable Server connectedFor;
    private long connectedNanos;
    private long lastPosition;
    private int timeouts;

    /** Of that replica, or else of whichever server is the primary. */
    Watch(Servers servers, Site site, @Nullable Replica replica) {
        this.servers = servers;
        this.site = site;
        this.replica = replica;
    }

    Watch start() {
        thread.start();
        return this;
    }

    /** Has it look now. It may be waiting for a server that no longer counts. */
    void hurry() {
        AdminSession open = session;
        if (open != null && !site.server().equals(connectedFor)) {
            open.abort();
        }
        LockSupport.unpark(thread);
    }

    void close() {
        closed = true;
        LockSupport.unpark(thread);
    }

    private void watch() {
        while (!closed) {
            Site.Expected expected = site.expected();
            if (!expected.server().equals(connectedFor)) {
                disconnect();
            } else if (System.nanoTime() - connectedNanos > SESSION_LIFE.toNanos()) {
                renewSession(expected.server());
            }
            boolean wasConnected = session != null;
            boolean answered = look(expected);
            firstLook.complete(null);
            boolean calm = site.isServing()
                    && site.replicas().isEmpty()
                    && site.allowance().budget() == 0;
            if (answered || !wasConnected) {
                LockSupport.parkNanos((calm ? CALM_PERIOD : ALERT_PERIOD).toNanos());
            }
        }
        disconnect();
    }

    /** A server that is only slow or unwilling to take a new connection still serves those that it has. */
    private void renewSession(Server primary) {
        AdminSession former = session;
        if (former == null) {
            return;
        }
        long askedNanos = System.nanoTime();
        try {
            connect(primary);
            former.abort();
        } catch (SqlError e) {
            if (ConnectFailure.isUnreachable(e) && !hasTimedOut(askedNanos)) {
                disconnect();
            }
            connectedNanos = System.nanoTime();
        }
    }

    private static boolean hasTimedOut(long askedNanos) {
        return System.nanoTime() - askedNanos >= TimeUnit.SECONDS.toNanos(ANSWER_LIMIT_SECONDS);
    }

    private boolean look(Site.Expected expected) {
        long askedNanos = System.nanoTime();
        AdminSession server = session;
        boolean isNew = server == null;
        Standing found;
        try {
            server = server != null ? server : connect(expected.server());
            found = Standing.read(server);
        } catch (SqlError e) {
            disconnect();
            boolean timedOut = hasTimedOut(askedNanos);
            timeouts = timedOut ? timeouts + 1 : 0;
            if (replica != null) {
                if (isNew) {
                    replica.lost(String.valueOf(e.getMessage()));
                }
            } else if (timedOut ? timeouts >= TIMEOUTS_OF_SILENCE : isNew && ConnectFailure.isUnreachable(e)) {
                site.unreachable(expected.server(), timedOut ? silence(expected.server()) : e, timedOut);
            }
            return false;
        }
        timeouts = 0;
        try {
            if (replica == null) {
                atPrimary(server, expected, found, askedNanos);
            } else {
                atReplica(server, replica, found, askedNanos);
            }
        } catch (SqlError e) {
            LOG.debug("Shard {}: {}", site.shard().name(), e.getMessage());
            disconnect();
        }
        return true;
    }

    private static SqlError silence(Server server) {
        return SqlError.of(SqlState.CANNOT_CONNECT, server.address().hostAndPort() + " gives no answer");
    }

    private void atPrimary(AdminSession server, Site.Expected expected, Standing found, long askedNanos) {
        Positions positions = site.positions();
        Server admitted = site.admit(expected, found);
        connectedFor = admitted;
        if (found.generation() < expected.generation() && admitted.equals(expected.server()) && servers.isAdmin()) {
            server.execute("SELECT drover.join_generation(?)", expected.generation());
        }
        if (!site.replicas().isEmpty() && admitted.equals(expected.server())) {
            positions.add(askedNanos, found.position());
            if (!found.flushed() && found.position() == lastPosition) {
                // On a quiet server WAL that belongs to no commit stays unsent for seconds. An empty commit sends it.
                server.execute("SELECT pg_current_xact_id()");
            }
            lastPosition = found.position();
        }
        if (site.allowance().budget() > 0) {
            site.allowance().renew(server, servers.secret());
        }
    }

    private void atReplica(AdminSession server, Replica watched, Standing found, long askedNanos) {
        watched.saw(found, askedNanos);
        site.sawReplica(watched, found);
        Site.Expected current = site.expected();
        Server primary = current.server();
        boolean superseded = site.owns(found)
                && found.system().equals(primary.system())
                && found.timeline() < primary.timeline()
                && found.generation() <= current.generation();
        if (superseded && !found.standby() && !found.deposed() && site.isServing() && servers.isAdmin()) {
            server.execute("SELECT drover.depose(?, ?, NULL)", current.generation(), primary.timeline());
            LOG.warn(
                    "The former primary of shard {} still runs at {}. Routers refuse it; stop it, or make it a standby",
                    site.shard().name(),
                    watched.address().hostAndPort());
        }
    }

    private AdminSession connect(Server primary) {
        Properties limits = new Properties();
        limits.setProperty("ApplicationName", "drover watch");
        for (String timeout : List.of("connectTimeout", "loginTimeout", "socketTimeout")) {
            limits.setProperty(timeout, String.valueOf(ANSWER_LIMIT_SECONDS));
        }
        DatabaseUrl url = servers.login().at(replica == null ? primary.address() : replica.address());
        AdminSession opened = AdminSession.open(url, ANSWER_LIMIT_SECONDS * 1000, limits);
        connectedFor = primary;
        connectedNanos = System.nanoTime();
        session = opened;
        return opened;
    }

    private void disconnect() {
        AdminSession open = session;
        session = null;
        if (open != null) {
            open.abort();
        }
    }
}
