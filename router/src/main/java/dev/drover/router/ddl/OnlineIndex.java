package dev.drover.router.ddl;

import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.JsonSource;
import java.util.List;

/**
 * The global index behind CREATE UNIQUE INDEX CONCURRENTLY. Its triggers commit first. Then the session has each shard's
 * rows entered, in many short transactions, and ends the build in a last one.
 *
 * @param id 0 until the global index has been made
 * @param sql the name of the local index
 */
public record OnlineIndex(int id, String sql, int tableOid) {

    static List<OnlineIndex> unfinished(Shards shards, PlacedTable table) {
        return List.of(shards.aloneOn(shards.home()).read(call(table), OnlineIndex[].class));
    }

    /** Waits for a gap in the table's writes, so that locking it holds few of them up. */
    static void awaitGap(Shards shards, PlacedTable table) {
        for (Shard shard : shards.all()) {
            shards.aloneOn(shard)
                    .evaluate("drover.lock_gently(ARRAY[" + table.regclass()
                            + "], 'SHARE ROW EXCLUSIVE', keep => false)");
        }
    }

    static List<OnlineIndex> start(Shards shards, PlacedTable table) {
        Enforcement.follow(shards, List.of(table), false, true);
        return List.of(shards.atHome().read(call(table), OnlineIndex[].class));
    }

    private static String call(PlacedTable table) {
        return "drover.unfinished_indexes(" + table.regclass() + ")";
    }

    /** Notes a shard's rows, to be entered by {@link #batchSql}. */
    public String listSql() {
        return "SELECT drover.list_entries(" + id + ", true)";
    }

    /** Gives the position to go on from, or NULL when the shard's rows are all entered. */
    public String batchSql(long position) {
        return "SELECT drover.fill_batch(" + id + ", " + position + ")";
    }

    void end(Shards shards, boolean filled) {
        String statement = filled ? "SELECT drover.mark_index_ready(" + id + ")" : "DROP INDEX " + sql;
        shards.call(shards.all(), "drover.run_statements(" + JsonSource.json(List.of(statement)) + ")");
    }
}
