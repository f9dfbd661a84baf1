package dev.drover.operations.advice;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code drover advise} has found.
 *
 * @param findings what might do instead of sharding, and what kept the advice from being better
 * @param sql what makes the schema ready for the first of the keys
 */
public record Advice(
        Figures database,
        List<TableSize> tables,
        List<Statement> statements,
        List<String> findings,
        List<Key> keys,
        List<String> sql) {

    public record Figures(
            long bytes,
            double transactionsPerSecond,
            double rowsWrittenPerSecond,
            double walBytesPerSecond,
            int connections,
            int activeConnections,
            int maxConnections) {}

    public record TableSize(String table, long bytes, long rows, long rowsWritten) {}

    /** {@code share} is of the execution time of all statements that read or write. */
    public record Statement(String query, long calls, double share, boolean writes) {}

    /**
     * A candidate for the shard key.
     *
     * @param dataShare of all tables' bytes, in those that have the key
     * @param largestKeyShare of the rows of the largest such table; null if that hasn't been analyzed
     * @param oneShardShare of the statements' time; null without pg_stat_statements
     */
    public record Key(
            String column,
            List<String> tables,
            double dataShare,
            long distinctValues,
            @Nullable Double largestKeyShare,
            @Nullable Double oneShardShare) {}
}
