package dev.drover.router.observe;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.sql.Source;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A client's statement that has just ended.
 *
 * @param plan null if the router answered it without one, or it failed before it had one
 * @param shards those that it was routed to
 * @param traceParent the client's setting drover.traceparent
 */
public record Finished(
        String role,
        Source source,
        @Nullable Plan plan,
        List<Shard> shards,
        @Nullable SoleKey key,
        long epoch,
        ShardMap map,
        long nanos,
        @Nullable SqlError error,
        @Nullable String traceParent) {}
