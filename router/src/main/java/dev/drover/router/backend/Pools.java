package dev.drover.router.backend;

import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Futures;
import dev.drover.router.failover.Replica;
import dev.drover.router.failover.Servers;
import dev.drover.router.failover.Site;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.ShardLogin;
import dev.drover.router.login.ShardSecret;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** All of one event loop's connections to shards. */
public final class Pools {
    static final int TICK_MILLIS = 50;

    private static final int TICKS_PER_SWEEP = 20;

    /** Where shards are, and who must know of each connection to them. */
    public interface Registry {
        ShardAddress address(Shard shard);

        /** Null if whatever answers at an address is taken as it is, with no failover and no budget. */
        default @Nullable Servers servers() {
            return null;
        }

        /** Changes whenever a role may have been dropped. */
        default long epoch() {
            return 0;
        }

        /** The connection may be used once this completes, which may be on another thread. */
        CompletableFuture<Void> register(Shard shard, int pid);
    }

    private record Key(String role, Defaults defaults) {}

    private final EventLoop loop;
    private final Registry registry;
    private final @Nullable Servers servers;
    private PoolLimits limits;
    private final Map<Key, Account> accounts = new HashMap<>();
    private final Set<Backend> open = new HashSet<>();
    private final Future<?> ticker;
    private long ticks;

    public Pools(EventLoop loop, Registry registry, PoolLimits limits) {
        this.loop = loop;
        this.registry = registry;
        this.limits = limits;
        ticker = loop.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
        servers = registry.servers();
        if (servers != null) {
            servers.onChange(() -> {
                if (!loop.isShuttingDown()) {
                    loop.execute(this::cutOffDisowned);
                }
            });
        }
    }

    /**
     * The pools of a role, to be closed when the client leaves. Connections made before ALTER ROLE or ALTER DATABASE
     * changed its {@code defaults} behave differently, and those of an earlier role of that name have that role's
     * rights, so those are kept apart.
     */
    public Account open(String role, Defaults defaults, ShardSecret secret) {
        Account account =
                accounts.computeIfAbsent(new Key(role, defaults), key -> new Account(this, role, defaults, secret));
        account.addUser(secret);
        return account;
    }

    /** A new connection to the shard's primary that belongs to no pool, unless a pool has asked for it. */
    public CompletableFuture<Backend> connect(
            Shard shard, String role, ShardSecret secret, Map<String, String> defaults) {
        return connect(shard, true, address -> dial(shard, address, role, secret, defaults));
    }

    /** The same, for work that another shard can do as well, and that so waits for no failover. */
    public CompletableFuture<Backend> connectAtOnce(Shard shard, String role, ShardSecret secret) {
        return connect(shard, false, address -> dial(shard, address, role, secret, Map.of()));
    }

    private CompletableFuture<Backend> connect(
            Shard shard, boolean patient, Function<ShardAddress, CompletableFuture<Backend>> dial) {
        return Futures.attempt(() -> {
                    Site site = site(shard);
                    return site == null
                            ? dial.apply(registry.address(shard))
                            : new Approach(loop, site, patient, dial).start();
                })
                .thenCompose(this::register)
                .exceptionally(failure -> {
                    throw ConnectFailure.of(shard, failure);
                });
    }

    /** A standby can't register it. It needn't, as a router reads there only while it keeps hearing of the epoch. */
    CompletableFuture<Backend> connect(Replica replica, String role, ShardSecret secret, Map<String, String> defaults) {
        long position = replica.position();
        return dial(replica.shard(), replica.address(), role, secret, defaults)
                .thenCompose(backend -> Approach.standing(backend)
                        .thenAccept(found -> replica.verify(found, position))
                        .whenComplete((verified, failure) -> {
                            if (failure != null) {
                                backend.close();
                            }
                        })
                        .thenApply(verified -> backend))
                .exceptionally(failure -> {
                    throw ConnectFailure.of(replica.shard(), failure);
                });
    }

    private CompletableFuture<Backend> dial(
            Shard shard, ShardAddress address, String role, ShardSecret secret, Map<String, String> defaults) {
        return ShardLogin.connect(loop, address, role, secret, defaults).thenApply(connected -> {
            int pid = connected.processId();
            Backend backend = new Backend(
                    shard,
                    connected.channel(),
                    pid,
                    connected.parameters(),
                    () -> ShardLogin.cancel(loop, address, pid, connected.cancelKey()));
            connected.channel().pipeline().addLast(backend);
            open.add(backend);
            backend.whenClosed(() -> open.remove(backend));
            return backend;
        });
    }

    private CompletableFuture<Backend> register(Backend backend) {
        return registry.register(backend.shard(), backend.pid())
                .handleAsync(
                        (done, failure) -> {
                            if (failure != null) {
                                backend.close();
                                throw ConnectFailure.cause(failure);
                            }
                            return backend;
                        },
                        loop);
    }

    @Nullable
    Site site(Shard shard) {
        return servers == null ? null : servers.site(shard);
    }

    /** Whether the router's last look at the shard found no primary that it may use. */
    public boolean seemsDown(Shard shard) {
        Site site = site(shard);
        return site != null && !site.isServing();
    }

    private void cutOffDisowned() {
        for (Backend backend : List.copyOf(open)) {
            if (servers != null && backend.server != null && servers.disowns(backend.shard(), backend.server)) {
                backend.cutOff("its server no longer serves as the shard's primary");
            }
        }
    }

    /** Makes room on a shard that has no connection to spare. */
    public boolean closeOneIdle(Shard shard) {
        for (Account account : accounts.values()) {
            if (account.pool(shard).closeOneIdle()) {
                return true;
            }
        }
        return false;
    }

    long epoch() {
        return registry.epoch();
    }

    public PoolLimits limits() {
        return limits;
    }

    /** Connections above a smaller size are closed as they come back. */
    public void limitTo(PoolLimits changed) {
        limits = changed;
    }

    public List<PoolUse> use() {
        return accounts.values().stream().flatMap(Account::use).toList();
    }

    private void tick() {
        long now = System.nanoTime();
        for (Account account : new ArrayList<>(accounts.values())) {
            account.tick(now);
        }
        accounts.values().removeIf(Account::isUnused);
        if (++ticks % TICKS_PER_SWEEP == 0) {
            cutOffDisowned();
        }
    }

    public void close() {
        ticker.cancel(false);
        List.copyOf(open).forEach(Backend::close);
    }
}
