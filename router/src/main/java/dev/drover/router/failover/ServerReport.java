package dev.drover.router.failover;

import dev.drover.planner.placement.Shard;
import dev.drover.router.login.ShardAddress;
import org.jspecify.annotations.Nullable;

/**
 * One server, as this router last saw it.
 *
 * @param lagSeconds since the replica was last known to have all that the primary had
 */
public record ServerReport(
        Shard shard,
        ShardAddress address,
        boolean primary,
        ServerState state,
        @Nullable Long lagBytes,
        @Nullable Double lagSeconds,
        @Nullable String problem) {}
