package dev.drover.router.catalog;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.failover.Listing;
import dev.drover.router.failover.Recorder;
import dev.drover.router.failover.Servers;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One router's membership of the cluster. It follows the catalog on a thread of its own, and keeps the last state while
 * the home shard is down. Methods that return no future block, and fail with a {@link SqlError}.
 */
public final class Catalog implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);
    private static final int HEARTBEAT_MILLIS = 500;
    private static final Duration RECONNECT_PAUSE = Duration.ofMillis(250);

    private final UUID secret = UUID.randomUUID();
    private final UUID routerId;
    private final DatabaseUrl url;
    private final Servers servers;
    private final Recorder recorder;
    private final Workload workload;
    private final AdminPool pool;
    private final Epochs epochs;
    private final StateLoader loader;
    private final byte @Nullable [] loginSecret;
    private final ReentrantLock loading = new ReentrantLock();
    private final ReentrantLock acknowledging = new ReentrantLock();
    private final Map<Long, CompletableFuture<Void>> drains = new ConcurrentHashMap<>();
    private volatile AdminSession listener;
    private volatile int listenerPid;
    private volatile Published published;
    /** Counts this router's joinings: a shard that has expelled it takes connections only for a later term. */
    private final AtomicInteger term = new AtomicInteger();

    private final AtomicBoolean expelling = new AtomicBoolean();
    private volatile int lastExpelledTerm = -1;
    private volatile boolean closed;

    private record Published(ClusterState state, CompletableFuture<ClusterState> next, long sinceNanos) {}

    private Catalog(Servers servers, Workload workload, AdminPool pool, AdminSession listener) {
        this.servers = servers;
        url = servers.homeUrl();
        recorder = new Recorder(servers, this::administer);
        this.workload = workload;
        this.pool = pool;
        this.listener = listener;
        listenerPid = listener.pid();
        epochs = new Epochs(pool);
        loader = new StateLoader(pool, url.address());
        loginSecret = servers.isAdmin()
                ? HexFormat.of()
                        .parseHex(listener.value(
                                "SELECT encode(sha256('login'::bytea || secret), 'hex') FROM drover.cluster"))
                : null;
        routerId = join(0);
        published = new Published(loader.load(null), new CompletableFuture<>(), System.nanoTime());
        servers.adopt(pool.atHome(Listing::read));
    }

    /** Joins the cluster whose home shard is at the URL. The URL's login is the router's own on every shard. */
    public static Catalog open(DatabaseUrl url, Workload workload) {
        return open(url, false, workload);
    }

    /** With {@code tlsForAllShards}, no shard is reached with less TLS than the URL asks for. */
    public static Catalog open(DatabaseUrl url, boolean tlsForAllShards, Workload workload) {
        Servers servers = Servers.open(url, tlsForAllShards);
        AdminPool pool = new AdminPool(servers.homeUrl(), tlsForAllShards);
        AdminSession listener = null;
        try {
            listener = listen(servers.homeUrl());
            Catalog catalog = new Catalog(servers, workload, pool, listener);
            // No statement runs yet, and the workload may not be ready to say so.
            catalog.current().awaited().keySet().forEach(catalog::nothingToDrain);
            catalog.acknowledge();
            Thread.ofVirtual().name("drover-catalog").start(catalog::follow);
            return catalog;
        } catch (RuntimeException e) {
            if (listener != null) {
                listener.close();
            }
            pool.close();
            servers.close();
            throw e;
        }
    }

    private void nothingToDrain(long epoch) {
        drains.put(epoch, CompletableFuture.completedFuture(null));
    }

    private static AdminSession listen(DatabaseUrl url) {
        AdminSession session = AdminSession.open(url, AdminPool.TIMEOUT_MILLIS);
        session.script("LISTEN drover_epoch");
        return session;
    }

    public UUID routerId() {
        return routerId;
    }

    public Servers servers() {
        return servers;
    }

    /** The router's own login at the home shard. It follows failovers, as do the URLs of other shards made from it. */
    public DatabaseUrl homeUrl() {
        return url;
    }

    /** A time by which all that the current state says had been committed. */
    public long currentSinceNanos() {
        return published.sinceNanos();
    }

    /** Never blocks. */
    public ClusterState current() {
        return published.state();
    }

    /** Completes, on one of the catalog's threads, as soon as the current state is another than the one given. */
    public CompletableFuture<ClusterState> changed(ClusterState known) {
        Published now = published;
        return now.state().equals(known) ? now.next().copy() : CompletableFuture.completedFuture(now.state());
    }

    /** Reads the catalog now. */
    public ClusterState refresh() {
        return advance(loader::load);
    }

    public Epochs epochs() {
        return epochs;
    }

    /** Random bytes that are the same on every router of the cluster, and that only the admin gets. */
    public byte[] loginSecret() {
        if (loginSecret == null) {
            throw SqlError.of(
                            SqlState.INSUFFICIENT_PRIVILEGE, "role \"" + url.role() + "\" can't let other roles log in")
                    .with(SqlError.HINT, "Start a proxy with the login of the role that ran \"drover init\".");
        }
        return loginSecret.clone();
    }

    /** The router's own login at a shard. */
    public DatabaseUrl adminUrl(Shard shard) {
        return servers.url(shard);
    }

    /** A new connection with the router's own login, for the caller to close. */
    public Connection connect(Shard shard) throws SQLException {
        return adminUrl(shard).open();
    }

    /** Runs a short statement that is safe to repeat, with the router's own login, and returns its first column. */
    public List<String> administer(Shard shard, String sql, @Nullable Object... arguments) {
        return pool.call(adminUrl(shard), session -> session.column(sql, arguments));
    }

    /**
     * Records a new connection on its shard, so that it can be ended if this router freezes. The connection may be used
     * once this completes. It fails if the router has missed an epoch, as what waits for the connection may be planned
     * wrongly.
     */
    public CompletableFuture<Void> register(Shard shard, int backendPid) {
        int asked = term.get();
        ClusterState state = current();
        return CompletableFuture.runAsync(
                () -> pool.run(adminUrl(shard), session -> {
                    session.execute("SELECT drover.register_backend(?, ?, ?)", secret, asked, backendPid);
                    boolean barred = session.isTrue(
                            "EXISTS (SELECT FROM drover.barred_router WHERE id = ? AND term >= ?)", routerId, asked);
                    if (barred) {
                        lastExpelledTerm = asked;
                    }
                    if (barred || session.number("SELECT epoch FROM drover.this_shard") > state.epoch()) {
                        throw SqlError.of(SqlState.CANNOT_CONNECT_NOW, "this router has missed a change to the cluster")
                                .with(SqlError.HINT, "It catches up as soon as it reaches the home shard. Try again.");
                    }
                }),
                Thread::startVirtualThread);
    }

    private void follow() {
        boolean reachable = true;
        while (!closed) {
            try {
                if (!reachable) {
                    listener = listen(url);
                    listenerPid = listener.pid();
                    acknowledge();
                    refresh();
                    reachable = true;
                    LOG.info("The catalog is back");
                }
                if (lastExpelledTerm == term.get()) {
                    rejoin();
                }
                listener.awaitNotification(HEARTBEAT_MILLIS);
                ClusterState state = advance(loader::poll);
                if (!state.awaited().isEmpty()) {
                    expelLapsed();
                }
            } catch (RuntimeException e) {
                if (reachable && !closed) {
                    LOG.warn(
                            "Can't read the catalog, and go on at epoch {}: {}",
                            current().epoch(),
                            e.toString());
                }
                reachable = false;
                listener.close();
                LockSupport.parkNanos(RECONNECT_PAUSE.toNanos());
            }
        }
        listener.close();
    }

    private void rejoin() {
        LOG.warn("This router was taken for dead, and joins the cluster again");
        acknowledging.lock();
        try {
            if (!closed) {
                join(term.get() + 1);
            }
        } finally {
            acknowledging.unlock();
        }
        refresh();
        term.incrementAndGet();
    }

    private UUID join(int newTerm) {
        return UUID.fromString(listener.value("SELECT drover.join_cluster(?, ?, ?)", secret, newTerm, listenerPid));
    }

    /**
     * A frozen router's open DDL would otherwise hold everyone's statements back for ever. A shard may be slow to
     * answer, and this router must go on renewing its own lease meanwhile.
     */
    private void expelLapsed() {
        if (expelling.compareAndSet(false, true)) {
            Thread.startVirtualThread(() -> {
                try {
                    epochs.expelLapsed();
                } catch (SqlError e) {
                    LOG.debug("Could not expel silent routers yet", e);
                } finally {
                    expelling.set(false);
                }
            });
        }
    }

    private ClusterState advance(UnaryOperator<ClusterState> step) {
        loading.lock();
        try {
            Published last = published;
            ClusterState state = step.apply(last.state());
            servers.adopt(pool.atHome(Listing::read));
            if (!state.equals(last.state())) {
                published = new Published(state, new CompletableFuture<>(), System.nanoTime());
                last.next().complete(state);
                drain(state);
            }
            acknowledge();
            recorder.catchUp(state.epoch());
            return state;
        } finally {
            loading.unlock();
        }
    }

    private void drain(ClusterState state) {
        drains.keySet().retainAll(state.awaited().keySet());
        state.awaited().forEach((epoch, relations) -> {
            if (!drains.containsKey(epoch)) {
                CompletableFuture<Void> drained = workload.drained(epoch, relations);
                drains.put(epoch, drained);
                // If this acknowledgement is lost, the next heartbeat repeats it.
                var unused = drained.thenRunAsync(this::acknowledge, Thread::startVirtualThread);
            }
        });
    }

    private void acknowledge() {
        acknowledging.lock();
        try {
            long[] drained = drains.entrySet().stream()
                    .filter(entry -> entry.getValue().isDone())
                    .mapToLong(Map.Entry::getKey)
                    .toArray();
            int acknowledged = term.get();
            String sql = "drover.acknowledge(?, ?, ?, ?)";
            if (!closed
                    && !pool.atHome(home ->
                            home.isTrue(sql, secret, listenerPid, current().epoch(), drained))) {
                lastExpelledTerm = acknowledged;
            }
        } finally {
            acknowledging.unlock();
        }
    }

    /** Leaves the cluster. The router must have stopped running statements. */
    @Override
    public void close() {
        acknowledging.lock();
        try {
            closed = true;
            listener.abort();
            pool.runAtHome(home -> home.execute("SELECT drover.leave_cluster(?)", secret));
        } catch (SqlError e) {
            LOG.debug("The router's lease is left to lapse: {}", e.getMessage());
        } finally {
            acknowledging.unlock();
            pool.close();
            servers.close();
        }
    }
}
