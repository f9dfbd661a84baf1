package dev.drover.router.backend;

import dev.drover.planner.placement.Shard;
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

/** All of one event loop's connections to shards. */
public final class Pools {
    static final int TICK_MILLIS = 50;

    private static final long DOWN_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** Where shards are, and who must know of each connection to them. */
    public interface Registry {
        ShardAddress address(Shard shard);

        /** The connection may be used once this completes, which may be on another thread. */
        CompletableFuture<Void> register(Shard shard, int pid);
    }

    private record Key(String role, Defaults defaults) {}

    private final EventLoop loop;
    private final Registry registry;
    private PoolLimits limits;
    private final Map<Key, Account> accounts = new HashMap<>();
    private final Map<Shard, Long> unreachableAtNanos = new HashMap<>();
    private final Set<Backend> open = new HashSet<>();
    private final Future<?> ticker;

    public Pools(EventLoop loop, Registry registry, PoolLimits limits) {
        this.loop = loop;
        this.registry = registry;
        this.limits = limits;
        ticker = loop.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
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

    /** A new connection that belongs to no pool, unless a pool has asked for it. */
    public CompletableFuture<Backend> connect(
            Shard shard, String role, ShardSecret secret, Map<String, String> defaults) {
        ShardAddress address = registry.address(shard);
        return ShardLogin.connect(loop, address, role, secret, defaults)
                .handle((connected, failure) -> {
                    if (failure != null) {
                        throw ConnectFailure.of(shard, failure, () -> unreachableAtNanos.put(shard, System.nanoTime()));
                    }
                    unreachableAtNanos.remove(shard);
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
                })
                .thenCompose(this::register);
    }

    private CompletableFuture<Backend> register(Backend backend) {
        return registry.register(backend.shard(), backend.pid())
                .handleAsync(
                        (done, failure) -> {
                            if (failure != null) {
                                backend.close();
                                throw ConnectFailure.of(backend.shard(), failure, () -> {});
                            }
                            return backend;
                        },
                        loop);
    }

    /** Whether the last attempt to reach the shard, moments ago, failed. */
    public boolean seemsDown(Shard shard) {
        Long failedAt = unreachableAtNanos.isEmpty() ? null : unreachableAtNanos.get(shard);
        return failedAt != null && System.nanoTime() - failedAt < DOWN_NANOS;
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
    }

    public void close() {
        ticker.cancel(false);
        List.copyOf(open).forEach(Backend::close);
    }
}
