package dev.drover.router.ddl;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.catalog.PlainViews;
import java.util.List;

/** Calls such as create_distributed_table only note a wish on the home shard. This carries the wishes out. */
record CatalogCalls(PendingChange change, Shards shards) {
    private record Declared(boolean any, List<Integer> spread, List<Integer> leaving) {}

    /** Tells the calls whether {@link #carryOut} will follow. */
    void allow(List<Shard> where, boolean allowed) {
        shards.call(where, "pg_catalog.set_config('drover.router_follows', '" + (allowed ? "on" : "") + "', true)");
    }

    /** A table whose rows stay on the home shard needs no announcement, as older plans for it remain right. */
    void carryOut(boolean afterBlock) {
        List<Recall> recalls = List.of(shards.atHome().read("drover.take_recalls()", Recall[].class));
        place(
                List.of(),
                !afterBlock && recalls.isEmpty() ? new Extent.Additions(List.of()) : new Extent.Anything(),
                afterBlock);
        for (Recall recall : recalls) {
            change.announce(shards, recall.members());
            boolean wasSpread = recall.run(shards, () -> change.settle(shards, false));
            place(wasSpread ? List.of(recall.table()) : List.of(), new Extent.Anything(), false);
        }
        runQueued();
    }

    /** @param wereSpread the tables that go out to the shards even though they have rows */
    private void place(List<Integer> wereSpread, Extent extent, boolean rowsRewritten) {
        Declared declared =
                shards.atHome().read("drover.survey_declared(" + Shards.ints(wereSpread) + ")", Declared.class);
        if (declared.any()) {
            change.findMoves(shards);
            change.announce(shards, declared.leaving());
            shards.call(List.of(shards.home()), "drover.lock_declared(" + Shards.ints(declared.leaving()) + ")");
            change.keyspaces().assign(shards, declared.spread());
        }
        change.settle(shards, declared.any() ? extent : new Extent.Anything(), rowsRewritten);
        List<QualifiedName> views = declared.leaving().isEmpty()
                ? List.of()
                : PlainViews.over(
                        change.state().schema(), table -> declared.leaving().contains(table.oid()));
        for (QualifiedName view : views) {
            shards.call(
                    shards.all(),
                    "drover.make_gathering(" + JsonSource.text(view.schema()) + ", " + JsonSource.text(view.name())
                            + ")");
        }
        if (!views.isEmpty()) {
            change.settle(shards, false);
        }
    }

    /** The DDL that calls such as create_time_partitions have worked out. */
    private void runQueued() {
        for (String sql : shards.atHome().read("drover.take_queued_ddl()", String[].class)) {
            Source source = Source.of(sql);
            if (Parser.parse(source) instanceof Ddl ddl && !ddl.outsideTransaction()) {
                new DdlStatement(change, shards, ddl, source).run();
            }
        }
    }
}
