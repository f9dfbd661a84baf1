package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import org.jspecify.annotations.Nullable;

/**
 * What a server says of itself, as {@code drover.standing} gives it.
 *
 * @param generation the last in which it, or a server that it has followed, was the primary
 * @param stamp the latest epoch that it has lived through
 * @param requiredEpoch the least that a router must have to use it
 * @param position in bytes of WAL: inserted on a primary, replayed on a standby
 * @param flushed whether all of that WAL can have been sent to replicas
 */
public record Standing(
        String cluster,
        int shardId,
        boolean standby,
        String system,
        long timeline,
        long generation,
        long stamp,
        long requiredEpoch,
        boolean deposed,
        Listing.@Nullable Place home,
        long position,
        boolean flushed) {
    /** For any connection, whatever its role's defaults are. */
    public static final String QUERY =
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0;"
                    + " SELECT drover.standing()";

    private static final Standing OF_NO_SHARD = new Standing("", -1, false, "", 0, 0, 0, 0, false, null, 0, true);

    public static Standing parse(String json) {
        return JsonSource.MAPPER.readValue(json, Standing.class);
    }

    public static Standing read(AdminSession server) {
        try {
            return server.read("drover.standing()", Standing.class);
        } catch (SqlError e) {
            return despite(e);
        }
    }

    /** That of a database without Drover, if the error says so; any other error is thrown again. */
    public static Standing despite(SqlError error) {
        if (error.code().equals("3F000") || error.code().equals("42883")) {
            return OF_NO_SHARD;
        }
        throw error;
    }

    public boolean isOf(String ofCluster, int shard) {
        return cluster.equals(ofCluster) && shardId == shard;
    }
}
