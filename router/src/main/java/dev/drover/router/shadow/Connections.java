package dev.drover.router.shadow;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Account;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Defaults;
import dev.drover.router.backend.Lease;
import dev.drover.router.backend.PoolLimits;
import dev.drover.router.backend.Pools;
import dev.drover.router.backend.Settings;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.ShardSecret;
import dev.drover.router.wire.ScopeMessage;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;

/** Connections to the shadow, each as the client's own role, and each known not to lead back to the real data. */
final class Connections implements Pools.Registry {
    private static final Shard SHADOW = new Shard(0, "shadow");
    private static final Defaults NOT_MIRRORED = new Defaults(Map.of(Shadow.SETTING, "off"), Map.of(), "");
    private static final PoolLimits LIMITS =
            new PoolLimits(Shadow.CONNECTIONS, Duration.ofSeconds(30), Duration.ofMinutes(2));

    private final ShardAddress address;
    private final UUID routerId;
    private final Pools pools;
    private final Set<Backend> checked = Collections.newSetFromMap(new WeakHashMap<>());
    /** It is remembered, since a router that has been expelled has no row until it joins again. */
    private boolean leadsBack;

    Connections(EventLoop loop, ShardAddress address, UUID routerId) {
        this.address = address;
        this.routerId = routerId;
        pools = new Pools(loop, this, LIMITS);
    }

    @Override
    public ShardAddress address(Shard shard) {
        return address;
    }

    @Override
    public CompletableFuture<Void> register(Shard shard, int pid) {
        return CompletableFuture.completedFuture(null);
    }

    CompletableFuture<Lease> acquire(String role, ShardSecret secret, Settings settings) {
        Account account = pools.open(role, NOT_MIRRORED, secret);
        return account.pool(SHADOW).acquire(settings, false, null).whenComplete((lease, failure) -> account.close());
    }

    /** A copy of the catalog has this router's row, and the real shards' addresses, until a restore takes both out. */
    CompletableFuture<?> requireAnotherCluster(Backend backend) {
        if (checked.contains(backend)) {
            return CompletableFuture.completedFuture(backend);
        }
        boolean isRouter = backend.reported().containsKey(ScopeMessage.ANNOUNCEMENT);
        String sameCluster = isRouter
                ? "SELECT EXISTS (SELECT FROM drover.router WHERE id = '" + routerId + "')"
                : "SELECT pg_catalog.to_regclass('drover.this_shard') IS NOT NULL";
        return ShardLink.standalone(backend).rows(Request.of(sameCluster)).thenAccept(rows -> {
            leadsBack |= rows.getFirst().isTrue(0);
            if (leadsBack) {
                throw SqlError.of(
                        SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                        isRouter
                                ? "the URL leads to this same cluster, or to a copy that \"drover restore\" has not set apart"
                                : "the URL leads to a shard, and not to a router");
            }
            checked.add(backend);
        });
    }

    void close() {
        pools.close();
    }
}
