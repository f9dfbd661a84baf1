package dev.drover.router.ddl;

import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.JsonSource;
import java.util.List;

/**
 * The moves that a schema change meets, and how they give way to it.
 *
 * @param shardIds the shards that hold copies of rows, or whose rows are copied
 * @param held the moves whose copies must not be deleted
 */
record RunningMoves(List<Integer> shardIds, List<Long> held) {
    static final RunningMoves NONE = new RunningMoves(List.of(), List.of());

    /** The transaction must have the schema lock, under which no slot changes hands. */
    static RunningMoves find(Shards shards) {
        return shards.atHome().read("drover.running_moves()", RunningMoves.class);
    }

    /** A copy that is out of date must not fail a constraint that its original meets. */
    void clearWayFor(Shards shards, DdlText statement) {
        Words words = statement.words();
        boolean checksRows = statement.is("alter", "table")
                ? List.of("null", "check", "references", "unique", "primary", "exclude", "validate", "type", "attach")
                        .stream()
                        .anyMatch(words::has)
                : statement.is("create", "index") && words.has("unique");
        if (checksRows) {
            String tables = Shards.relations(statement.targets());
            if (words.has("type")) {
                call(shards, "drover.unpublish_tables(" + tables + ")");
            }
            call(
                    shards,
                    "drover.clear_way(" + JsonSource.text(words.text()) + ", " + tables + ", ARRAY" + held
                            + "::pg_catalog.int8[])");
        }
    }

    void afterChange(Shards shards) {
        call(shards, "drover.unpublish_unfit_tables()");
    }

    /** One shard after another, as DDL takes its locks. */
    private void call(Shards shards, String expression) {
        for (Shard shard : shards.all()) {
            if (shardIds.contains(shard.id())) {
                shards.call(List.of(shard), expression);
            }
        }
    }
}
