package dev.drover.router.backend;

import dev.drover.planner.placement.Shard;
import dev.drover.router.failover.Replica;
import dev.drover.router.login.ShardSecret;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One role's pools on one event loop: one for each shard. */
public final class Account {
    private final Pools pools;
    private final String role;
    private final Defaults defaults;
    private final List<@Nullable Pool> byShardId = new ArrayList<>();
    private final Map<Replica, Pool> byReplica = new HashMap<>(0);
    private ShardSecret secret;
    private int users;

    Account(Pools pools, String role, Defaults defaults, ShardSecret secret) {
        this.pools = pools;
        this.role = role;
        this.defaults = defaults;
        this.secret = secret;
    }

    public Pool pool(Shard shard) {
        while (byShardId.size() <= shard.id()) {
            byShardId.add(null);
        }
        Pool pool = byShardId.get(shard.id());
        if (pool == null) {
            pool = new Pool(pools, this, shard, null);
            byShardId.set(shard.id(), pool);
        }
        return pool;
    }

    public Pool pool(Replica replica) {
        return byReplica.computeIfAbsent(replica, absent -> new Pool(pools, this, replica.shard(), replica));
    }

    /** The newest login's secret serves all, so that clients from before a change of password go on working. */
    void addUser(ShardSecret newest) {
        users++;
        secret = newest;
    }

    public void close() {
        users--;
    }

    String role() {
        return role;
    }

    CompletableFuture<Backend> connect(Shard shard, @Nullable Replica replica) {
        return replica == null
                ? pools.connect(shard, role, secret, defaults.everywhere())
                : pools.connect(replica, role, secret, defaults.everywhere());
    }

    void tick(long nowNanos) {
        for (int id = 0; id < byShardId.size(); id++) {
            Pool pool = byShardId.get(id);
            if (pool != null) {
                pool.tick(nowNanos);
            }
        }
        if (!byReplica.isEmpty()) {
            List.copyOf(byReplica.values()).forEach(pool -> pool.tick(nowNanos));
            byReplica.values().removeIf(Pool::isEmpty);
        }
    }

    Stream<PoolUse> use() {
        return byShardId.stream().filter(Objects::nonNull).map(Pool::use);
    }

    boolean isUnused() {
        return users == 0 && byReplica.isEmpty() && byShardId.stream().allMatch(pool -> pool == null || pool.isEmpty());
    }
}
