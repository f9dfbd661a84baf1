package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Account;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Defaults;
import dev.drover.router.backend.PoolLimits;
import dev.drover.router.backend.PoolUse;
import dev.drover.router.backend.Pools;
import dev.drover.router.backend.Settings;
import dev.drover.router.commit.Barrier;
import dev.drover.router.commit.Deadlocks;
import dev.drover.router.exec.Futures;
import dev.drover.router.failover.Servers;
import dev.drover.router.load.LockSampler;
import dev.drover.router.load.PoolShares;
import dev.drover.router.load.Tally;
import dev.drover.router.login.ClientLogin;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ScramVerifier;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.wire.ScopeMessage;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** One event loop's share of a router: its clients, and its connections to shards. */
public final class Worker implements ClientLogin.Host, Pools.Registry {
    private static final int DRAIN_POLL_MILLIS = 2;
    private static final int SHORT_KEY_BYTES = 4;
    private static final int LONG_KEY_BYTES = 32;

    private final EventLoop loop;
    private final Services services;
    private int maxMessageBytes;
    private final Pools pools;
    private final Barrier barrier;
    private final Turnstiles turnstiles = new Turnstiles(this::connectAsRouter);
    private final Admissions admissions;
    private final AtomicLong pipelinedReads = new AtomicLong();
    private final Handovers handovers = new Handovers();
    private final SearchPaths searchPaths = new SearchPaths();
    private final Map<Session, Clients.Ticket> sessions = new HashMap<>();
    private final PoolShares poolShares;
    private Tally tally = new Tally();

    public Worker(EventLoop loop, Services services, PoolLimits limits, int maxMessageBytes) {
        this.loop = loop;
        this.services = services;
        this.maxMessageBytes = maxMessageBytes;
        pools = new Pools(loop, this, limits);
        poolShares = new PoolShares(limits.size());
        barrier = new Barrier(loop, this::connectAsRouter);
        admissions = new Admissions(services.catalog(), pools);
    }

    public EventLoop loop() {
        return loop;
    }

    Services services() {
        return services;
    }

    Pools pools() {
        return pools;
    }

    PoolShares poolShares() {
        return poolShares;
    }

    Tally tally() {
        return tally;
    }

    Handovers handovers() {
        return handovers;
    }

    Turnstiles turnstiles() {
        return turnstiles;
    }

    Barrier barrier() {
        return barrier;
    }

    void countPipelinedRead() {
        pipelinedReads.lazySet(pipelinedReads.get() + 1);
    }

    public long pipelinedReads() {
        return pipelinedReads.get();
    }

    SearchPaths searchPaths() {
        return searchPaths;
    }

    // Shards

    @Override
    public long epoch() {
        return services.catalog().current().epoch();
    }

    @Override
    public ShardAddress address(Shard shard) {
        return servers().site(shard).server().address();
    }

    @Override
    public Servers servers() {
        return services.catalog().servers();
    }

    @Override
    public CompletableFuture<Void> register(Shard shard, int pid) {
        return services.catalog().register(shard, pid);
    }

    private CompletableFuture<Backend> connectAsRouter(Shard shard) {
        DatabaseUrl url = services.catalog().adminUrl(shard);
        return pools.connect(shard, url.role(), url.secret(), Map.of());
    }

    // Clients

    @Override
    public CompletableFuture<Optional<ScramVerifier>> verifier(String role) {
        return CompletableFuture.completedFuture(services.catalog().current().verifier(role));
    }

    @Override
    public CompletableFuture<?> cancel(int processId, byte[] key) {
        return services.clients().cancel(processId, key);
    }

    @Override
    public void loggedIn(ClientLogin.Client client) {
        services.clients().requireRoom();
        ClientHandler handler =
                new ClientHandler(client, maxMessageBytes, pools.limits().maxWait());
        client.channel().pipeline().addLast(handler);
        Settings startup = Settings.of(client.settings());
        Futures.attempt(() -> admissions.of(client, startup))
                .thenAccept(admission -> start(client, handler, startup, admission))
                .exceptionally(failure -> {
                    handler.refuse(Session.asError(failure));
                    return null;
                });
    }

    private void start(
            ClientLogin.Client client, ClientHandler handler, Settings startup, Admissions.Admission admission) {
        services.clients().requireRoom();
        Defaults defaults = admission.defaults();
        SessionSettings settings = new SessionSettings(client.role(), startup, defaults, admission.reported());
        Account account = pools.open(client.role(), defaults, client.keys());
        Session session = new Session(this, client.channel(), handler.input(), account, settings);
        Clients.Ticket ticket = services.clients()
                .add(session, client.role(), client.minorVersion() < 2 ? SHORT_KEY_BYTES : LONG_KEY_BYTES);
        sessions.put(session, ticket);
        session.mirroring().loggedIn(client);
        admission.reported().forEach(session.output()::parameterStatus);
        session.output().parameterStatus(ScopeMessage.ANNOUNCEMENT, "on");
        session.output().backendKey(ticket.processId(), ticket.key());
        session.output().readyForQuery('I');
        handler.start(session);
    }

    void left(Session session) {
        services.clients().remove(Objects.requireNonNull(sessions.remove(session)));
    }

    // Calls from other threads

    /** Completes when no statement planned before the epoch, on any of these relations, is running on this loop. */
    public CompletableFuture<Void> drained(long epoch, Set<Integer> relations) {
        return when(() -> sessions.keySet().stream()
                .flatMap(session -> session.running().stream())
                .noneMatch(lifetime -> lifetime.predates(epoch, relations)));
    }

    private CompletableFuture<Void> when(BooleanSupplier condition) {
        CompletableFuture<Void> met = new CompletableFuture<>();
        loop.execute(() -> poll(condition, met));
        return met;
    }

    private void poll(BooleanSupplier condition, CompletableFuture<Void> met) {
        if (condition.getAsBoolean()) {
            met.complete(null);
        } else if (!met.isDone()) {
            loop.schedule(() -> poll(condition, met), DRAIN_POLL_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    /** The load since the last call. */
    public CompletableFuture<Tally> takeTally() {
        return CompletableFuture.supplyAsync(
                () -> {
                    Tally taken = tally;
                    tally = new Tally();
                    return taken;
                },
                loop);
    }

    public CompletableFuture<List<LockSampler.Suspect>> lockSuspects() {
        return CompletableFuture.supplyAsync(
                () -> {
                    List<LockSampler.Suspect> suspects = new ArrayList<>();
                    long nowNanos = System.nanoTime();
                    sessions.keySet().forEach(session -> session.metering().addSuspect(nowNanos, suspects));
                    return suspects;
                },
                loop);
    }

    /** The transactions that could be in a deadlock across shards. */
    public CompletableFuture<List<Deadlocks.Waiter>> waiters() {
        return CompletableFuture.supplyAsync(
                () -> {
                    List<Deadlocks.Waiter> waiters = new ArrayList<>();
                    sessions.keySet().forEach(session -> addIfWaiting(session, waiters));
                    return waiters;
                },
                loop);
    }

    private void addIfWaiting(Session session, List<Deadlocks.Waiter> waiters) {
        Transaction transaction = session.transactionOrNull();
        Lifetime lifetime = session.running().peek();
        if (transaction == null
                || lifetime == null
                || transaction.participants().size() < 2) {
            return;
        }
        Map<Shard, Integer> pids = new HashMap<>();
        transaction
                .participants()
                .forEach(each -> pids.put(each.shard(), each.backend().pid()));
        waiters.add(new Deadlocks.Waiter(
                transaction.id,
                transaction.startedMillis,
                pids,
                reason -> loop.execute(() -> {
                    if (session.running().contains(lifetime)) {
                        lifetime.interrupt(reason);
                    }
                })));
    }

    public CompletableFuture<List<PoolUse>> poolUse() {
        return CompletableFuture.supplyAsync(pools::use, loop);
    }

    /** The size of a message is limited anew for clients that log in later. */
    public CompletableFuture<Void> limitTo(PoolLimits limits, int messageBytes) {
        return CompletableFuture.runAsync(
                () -> {
                    pools.limitTo(limits);
                    poolShares.resize(limits.size());
                    maxMessageBytes = messageBytes;
                },
                loop);
    }

    /** Ends the sessions that are between transactions, and completes once the others have left too. */
    public CompletableFuture<Void> dismissIdleClients() {
        loop.execute(() -> List.copyOf(sessions.keySet()).stream()
                .filter(session -> session.conversation().isAtRest())
                .forEach(session -> session.close(Clients.stopping())));
        return when(sessions::isEmpty);
    }

    /** Ends every session, and completes once commits that were under way have finished. */
    public CompletableFuture<Void> dismissClients() {
        SqlError reason = Clients.stopping();
        return when(() -> {
            List.copyOf(sessions.keySet()).forEach(session -> session.close(reason));
            return sessions.isEmpty();
        });
    }

    public CompletableFuture<Void> close() {
        return CompletableFuture.runAsync(
                () -> {
                    barrier.close();
                    turnstiles.close();
                    pools.close();
                },
                loop);
    }
}
