package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes and drops the time partitions that {@code drover.partition_policies} calls for. */
public final class PartitionPolicies {
    private static final Logger LOG = LoggerFactory.getLogger(PartitionPolicies.class);
    private static final Duration PERIOD = Duration.ofSeconds(30);
    /** Traffic queues behind DDL that waits for a lock, so it soon gives up until the next round. */
    private static final String AS_OWNER = """
            SELECT set_config('lock_timeout', '500ms', false), set_config('timezone', ?, false),
                   set_config('role', ?, false)""";

    private record Policy(
            String table,
            String owner,
            String timeZone,
            String partitionInterval,
            String ahead,
            @Nullable String retain) {}

    private PartitionPolicies() {}

    /** {@code router} opens a session through a router, which is what takes DDL to every shard. */
    public static Routine start(DatabaseUrl catalog, Supplier<AdminSession> router) {
        return Routine.start(catalog, "drover_partitions", PERIOD, home -> {
            for (String json : home.column("SELECT drover.claim_partition_policies()")) {
                Policy policy = JsonSource.MAPPER.readValue(json, Policy.class);
                home.execute(
                        "UPDATE drover.partition_policy SET problem = ? WHERE relation = to_regclass(?)",
                        carryOut(policy, router),
                        policy.table());
            }
        });
    }

    /** Returns what went wrong, if anything. New partitions come first, as writes would fail without them. */
    private static @Nullable String carryOut(Policy policy, Supplier<AdminSession> router) {
        try (AdminSession session = router.get()) {
            session.execute(AS_OWNER, policy.timeZone(), policy.owner());
            session.execute(
                    "SELECT drover.create_time_partitions(?::regclass, ?::interval, now() + ?::interval)",
                    policy.table(),
                    policy.partitionInterval(),
                    policy.ahead());
            if (policy.retain() != null) {
                session.execute(
                        "CALL drover.drop_old_time_partitions(?::regclass, now() - ?::interval)",
                        policy.table(),
                        policy.retain());
            }
            return null;
        } catch (SqlError e) {
            LOG.warn("The partition policy of {} will be tried again: {}", policy.table(), e.getMessage());
            return e.getMessage();
        }
    }
}
