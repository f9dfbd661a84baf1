package dev.drover.router.write;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A session looks for currval where it last worked, so a write must end on the shard that last drew on a sequence. */
final class LastDraw {
    private LastDraw() {}

    /**
     * After an insert whose last row went to this shard, which drew what the home shard did not.
     *
     * @param drawnAtHome the columns whose values the home shard worked out for that row
     */
    static CompletableFuture<Void> ofInsert(
            Execution execution, @Nullable Relation table, List<Column> drawnAtHome, @Nullable Shard ofLastRow) {
        List<Column> drawn = table == null
                ? List.of()
                : table.columns().stream().filter(LastDraw::draws).toList();
        return on(
                execution,
                !drawn.isEmpty() && drawnAtHome.containsAll(drawn)
                        ? execution.map().home()
                        : ofLastRow);
    }

    /** After a write with inputs. The keys that a MERGE inserts are worked out among those, on the home shard. */
    static CompletableFuture<Void> ofInputs(Execution execution) {
        Plan plan = execution.plan();
        WriteTarget target = plan.statement() instanceof Dml.Merge merge
                ? WriteTarget.of(plan.resolution().range(merge.table()))
                : null;
        return target == null || !target.relation().isDistributed()
                ? CompletableFuture.completedFuture(null)
                : ofInsert(execution, target.relation(), target.relation().placingColumns(), null);
    }

    static CompletableFuture<Void> on(Execution execution, @Nullable Shard shard) {
        return shard == null || !execution.plan().effects().has(Effects.Kind.ADVANCES_SEQUENCE)
                ? CompletableFuture.completedFuture(null)
                : execution.join(shard, Access.READ).thenAccept(link -> {});
    }

    private static boolean draws(Column column) {
        return column.isIdentity()
                || (column.defaultSql() != null && column.defaultSql().contains("nextval("));
    }
}
