package dev.drover.router;

import dev.drover.planner.Planner;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.PoolLimits;
import dev.drover.router.backend.PoolUse;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.commit.Deadlocks;
import dev.drover.router.commit.Recovery;
import dev.drover.router.exec.Futures;
import dev.drover.router.load.KeyLimits;
import dev.drover.router.load.LoadReporter;
import dev.drover.router.load.LoadTotals;
import dev.drover.router.login.ClientLogin;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.Transport;
import dev.drover.router.memory.MemoryEndpoint;
import dev.drover.router.memory.MemorySocket;
import dev.drover.router.observe.Observers;
import dev.drover.router.query.StatementStatistics;
import dev.drover.router.session.Clients;
import dev.drover.router.session.Services;
import dev.drover.router.session.Worker;
import dev.drover.router.write.IdRefills;
import dev.drover.router.write.ReferenceCarrier;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A running router. It keeps nothing of its own, so any number can serve one cluster. */
public final class Router implements AutoCloseable {
    private static final Duration LOGIN_LIMIT = Duration.ofSeconds(60);
    private static final Duration MAX_IDLE = Duration.ofMinutes(2);
    private static final int STOP_LIMIT_SECONDS = 15;
    private static final int ACCEPT_BACKLOG = 4096;
    private static final byte[] NO_DECOYS = {};

    private final Map<EventLoop, Worker> workers = new ConcurrentHashMap<>();
    private final List<Channel> listeners = new CopyOnWriteArrayList<>();
    private final Planner planner = new Planner();
    private final StatementStatistics statistics = new StatementStatistics();
    private final Observers observers = new Observers();
    private final Clients clients;
    private final Catalog catalog;
    private final EventLoopGroup loops;
    private final Recovery recovery;
    private final Deadlocks deadlocks;
    private final LoadReporter load;
    private final IdRefills idRefills;
    private volatile RouterConfig config;

    private Router(RouterConfig config) {
        this.config = config;
        // Netty loads while PostgreSQL describes the schema.
        CompletableFuture<EventLoopGroup> newLoops =
                CompletableFuture.supplyAsync(() -> Transport.newLoops(config.threads()), Thread::startVirtualThread);
        try {
            catalog = Catalog.open(config.catalog(), config.tlsForAllShards(), this::drained);
        } catch (RuntimeException e) {
            newLoops.thenAccept(Router::stop).exceptionally(neverMade -> null).join();
            throw e;
        }
        loops = newLoops.join();
        recovery = new Recovery(this::adminUrls);
        KeyLimits keyLimits = new KeyLimits();
        clients = new Clients(config.maxClients());
        Services services = new Services(
                catalog, planner, recovery, new ReferenceCarrier(), statistics, keyLimits, clients, observers);
        PoolLimits limits = poolLimits(config);
        loops.forEach(loop -> workers.put(
                (EventLoop) loop, new Worker((EventLoop) loop, services, limits, config.maxMessageBytes())));
        deadlocks = new Deadlocks(this::adminUrls, () -> fromAllWorkers(Worker::waiters));
        load = new LoadReporter(
                new LoadReporter.Sources(
                        () -> catalog.current().map().home(),
                        catalog::adminUrl,
                        () -> onEachWorker(Worker::takeTally),
                        () -> fromAllWorkers(Worker::lockSuspects)),
                keyLimits);
        load.start();
        idRefills = new IdRefills(catalog);
        statistics.start(() -> catalog.connect(catalog.current().map().home()));
        dropPlansOlderThan(catalog.current());
    }

    private static PoolLimits poolLimits(RouterConfig config) {
        return new PoolLimits(Math.ceilDiv(config.poolSize(), config.threads()), config.poolWait(), MAX_IDLE);
    }

    private void dropPlansOlderThan(ClusterState state) {
        planner.retainOnly(state.schema());
        catalog.changed(state).thenAcceptAsync(this::dropPlansOlderThan, Thread::startVirtualThread);
    }

    /** Joins the cluster, or fails with an {@link SqlError} that says why it can't. It blocks. */
    public static Router start(RouterConfig config) {
        return new Router(config);
    }

    public Catalog catalog() {
        return catalog;
    }

    public RouterConfig config() {
        return config;
    }

    public Observers observers() {
        return observers;
    }

    public LoadTotals loadTotals() {
        return load.totals();
    }

    public int clientCount() {
        return clients.count();
    }

    /** Each event loop answers for its own, so this also shows that none is stuck. */
    public CompletableFuture<List<PoolUse>> poolUse() {
        return fromAllWorkers(Worker::poolUse);
    }

    /** Takes the certificate and the limits from another configuration, and disturbs no client. */
    public synchronized void reconfigure(RouterConfig wanted) {
        config = config.withTls(wanted.tls(), wanted.tlsRequired())
                .withPool(wanted.poolSize(), wanted.poolWait())
                .withClientLimits(wanted.maxClients(), wanted.maxMessageBytes());
        clients.limitTo(config.maxClients());
        onEachWorker(worker -> worker.limitTo(poolLimits(config), config.maxMessageBytes()))
                .join();
    }

    /**
     * Refuses new clients, and lets each of the others go when it is outside a transaction. Cancel requests are still
     * taken. Returns when all have gone or the time is up.
     */
    public void drain(Duration limit) {
        clients.askToLeave();
        onEachWorker(Worker::dismissIdleClients)
                .completeOnTimeout(List.of(), limit.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    /** How many single-shard reads have shared a connection with other clients'. */
    public long pipelinedReads() {
        return workers.values().stream().mapToLong(Worker::pipelinedReads).sum();
    }

    /** Accepts clients over TCP. Port 0 means any free one. */
    public InetSocketAddress listen(String host, int port) {
        byte[] decoySecret = catalog.loginSecret();
        ChannelFuture bound = new ServerBootstrap()
                .group(loops)
                .channel(Transport.serverChannel())
                .option(ChannelOption.SO_BACKLOG, ACCEPT_BACKLOG)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline().addLast(login(channel.eventLoop(), true, decoySecret, null));
                    }
                })
                .bind(host, port)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw SqlError.of(
                    SqlState.CANNOT_CONNECT,
                    "can't listen on " + host + ":" + port + ": "
                            + Objects.requireNonNullElse(bound.cause().getMessage(), "no such address"));
        }
        listeners.add(bound.channel());
        return (InetSocketAddress) bound.channel().localAddress();
    }

    /** A connection from inside this process, which speaks the same protocol and needs the same password. */
    public Socket connectInMemory() throws IOException {
        EventLoop loop = loops.next();
        return MemorySocket.connect(loop, login(loop, false, catalog.loginSecret(), null));
    }

    /** A connection from inside this process that logs in as the router's own role, without being asked for a password. */
    public Socket connectAsOwnRole() throws IOException {
        EventLoop loop = loops.next();
        return MemorySocket.connect(loop, login(loop, false, NO_DECOYS, config.catalog()));
    }

    /** A session as the router's own role, whose statements are routed like any client's. */
    public AdminSession openSession() {
        return openSession(this::connectAsOwnRole, config.catalog().role(), "");
    }

    /** The same as any role, which must give its password. */
    public AdminSession openSession(String role, String password) {
        return openSession(this::connectInMemory, role, password);
    }

    private AdminSession openSession(MemoryEndpoint.Connector connector, String role, String password) {
        try (MemoryEndpoint endpoint = new MemoryEndpoint(connector)) {
            return AdminSession.open(
                    () -> endpoint.open(catalog.current().database(), role, password, new Properties()), 0);
        }
    }

    private ClientLogin login(EventLoop loop, boolean overNetwork, byte[] decoySecret, @Nullable DatabaseUrl proven) {
        RouterConfig now = config;
        ClientLogin.Policy policy = new ClientLogin.Policy(
                catalog.current().database(),
                overNetwork ? now.tls() : null,
                overNetwork && now.tlsRequired(),
                decoySecret,
                LOGIN_LIMIT);
        return new ClientLogin(policy, Objects.requireNonNull(workers.get(loop)), proven);
    }

    private Map<Shard, DatabaseUrl> adminUrls() {
        Map<Shard, DatabaseUrl> urls = new HashMap<>();
        catalog.current().map().shards().forEach(shard -> urls.put(shard, catalog.adminUrl(shard)));
        return urls;
    }

    private CompletableFuture<Void> drained(long epoch, Set<Integer> relations) {
        return onEachWorker(worker -> worker.drained(epoch, relations)).thenRun(() -> {});
    }

    private <T> CompletableFuture<List<T>> onEachWorker(Function<Worker, CompletableFuture<T>> work) {
        return Futures.all(workers.values().stream().map(work).toList());
    }

    private <T> CompletableFuture<List<T>> fromAllWorkers(Function<Worker, CompletableFuture<List<T>>> work) {
        return onEachWorker(work)
                .thenApply(each -> each.stream().flatMap(List::stream).toList());
    }

    /** Ends every client's connection. Commits under way get a few seconds to finish; recovery settles the rest. */
    @Override
    public synchronized void close() {
        if (loops.isShuttingDown()) {
            return;
        }
        listeners.forEach(listener -> listener.close().awaitUninterruptibly());
        onEachWorker(Worker::dismissClients)
                .completeOnTimeout(List.of(), STOP_LIMIT_SECONDS, TimeUnit.SECONDS)
                .join();
        deadlocks.close();
        load.close();
        idRefills.close();
        onEachWorker(Worker::close).join();
        statistics.close();
        recovery.close();
        catalog.close();
        stop(loops);
    }

    private static void stop(EventLoopGroup loops) {
        loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
    }
}
