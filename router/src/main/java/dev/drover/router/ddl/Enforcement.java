package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.ShardMap;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.constraint.EntryCarrier;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Makes, renews and drops what enforces constraints over shards: global indexes, and the twins of foreign keys. */
final class Enforcement {
    private Enforcement() {}

    /** @param sealed what each shard must do, or null if nothing */
    private record IndexPlan(List<Integer> fresh, @Nullable String sealed) {}

    /**
     * Follows a change to these tables.
     *
     * @param filledNow whether this transaction will {@link #fill} the new indexes
     * @param renamed whether an index may have been renamed, which doesn't lock its table
     * @return the ids of the new global indexes, which have no entries yet
     */
    static List<Integer> follow(Shards shards, List<PlacedTable> tables, boolean filledNow, boolean renamed) {
        String changed = oids(tables);
        String fresh = oids(tables.stream().filter(PlacedTable::fresh).toList());
        String[] statements =
                shards.atHome().read("drover.plan_foreign_keys(" + changed + ", " + fresh + ")", String[].class);
        if (statements.length > 0) {
            shards.call(shards.all(), "drover.run_statements(" + JsonSource.json(statements) + ")");
        }
        IndexPlan plan = shards.atHome()
                .read("drover.plan_indexes(" + changed + ", " + filledNow + ", " + renamed + ")", IndexPlan.class);
        if (plan.sealed() != null) {
            String keep = "drover.keep_indexes(" + JsonSource.json(Map.of("sealed", plan.sealed())) + ")";
            // Changes queue on the home shard, and so can't deadlock on the others.
            shards.call(List.of(shards.home()), keep);
            shards.call(shards.others(), keep);
        }
        return plan.fresh();
    }

    /** Gives every row its entry in new indexes. The shards' map must have their keyspaces. */
    static void fill(Shards shards, List<Integer> indexes) {
        if (!indexes.isEmpty()) {
            shards.call(
                    shards.all(),
                    "drover.list_entries(id, false) FROM pg_catalog.unnest(" + Shards.ints(indexes) + ") id");
            carry(shards);
        }
    }

    private static void carry(Shards shards) {
        ShardMap map = shards.map();
        try {
            shards.execution()
                    .await(() -> EntryCarrier.carry(
                            shards.execution().execution(),
                            shards.all(),
                            (keyspace, slots) -> CompletableFuture.completedFuture(map)));
        } catch (SqlError e) {
            throw e.with(EntryCarrier.HOLDER_SLOT, null);
        }
    }

    private static String oids(List<PlacedTable> tables) {
        return Shards.oids(tables.stream().map(PlacedTable::oid).toList());
    }
}
