package dev.drover.router.write;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.route.Effects;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A session looks for currval where it last worked, so a write must end on the shard that last drew on a sequence. */
final class LastDraw {
    private LastDraw() {}

    /** After an insert whose last row went to this shard. Keys are drawn on the home shard, and other values there. */
    static CompletableFuture<Void> ofInsert(Execution execution, @Nullable Relation table, @Nullable Shard ofLastRow) {
        boolean keyAlone = table != null
                && draws(table.keyColumn())
                && table.columns().stream().filter(LastDraw::draws).count() == 1;
        return on(execution, keyAlone ? execution.map().home() : ofLastRow);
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
