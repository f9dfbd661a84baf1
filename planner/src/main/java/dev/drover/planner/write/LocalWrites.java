package dev.drover.planner.write;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Plans a WITH of updates and deletes that each shard can run whole, as each needs only rows of its own row's key. */
final class LocalWrites {
    private final Analysis analysis;
    private final Resolution resolution;
    private final Alignment alignment;

    /** Sees what a write returns, and not how. */
    private final Contents contents;

    LocalWrites(Analysis analysis) {
        this.analysis = analysis;
        resolution = analysis.resolution();
        alignment = new Alignment(resolution);
        contents = new Contents(resolution, node -> node instanceof Part.Cte cte && cte.statement() instanceof Dml);
    }

    /** Null if the statement isn't such a one. */
    @Nullable
    WritePlan plan(List<Dml> writes) {
        if (!(resolution.statement() instanceof Dml main)
                || !main.findAll(Expr.CurrentOf.class).isEmpty()
                || !writes.stream().allMatch(write -> (write.equals(main) || write.with() == null) && isLocal(write))) {
            return null;
        }
        Footprint footprint = Footprint.union(writes.stream()
                .map(write -> analysis.pruning().footprint(resolution.range(write.table())))
                .toList());
        return new WritePlan.Scatter(
                WritePlanner.reply(main), WritePlanner.awaitingTurn(resolution.source(), writes), footprint, false);
    }

    private boolean isLocal(Dml write) {
        Range target = resolution.range(write.table());
        if (!(write instanceof Dml.Delete || write instanceof Dml.Update)
                || !Contents.isDistributed(target)
                || (write instanceof Dml.Update && analysis.pruning().changesKey(write))) {
            return false;
        }
        Set<Range> aligned = alignment.with(target);
        return Sharing.partsOf(write).stream()
                .noneMatch(part -> differsByShard(part) || contents.hasRange(part, range -> isForeign(range, aligned)));
    }

    private static boolean isForeign(Range range, Set<Range> aligned) {
        return (range.origin() instanceof Range.Cte use && use.definition().statement() instanceof Dml)
                ? !aligned.contains(range)
                : WritePlanner.isForeign(range, aligned);
    }

    private boolean differsByShard(Node node) {
        return (node instanceof Query || node instanceof FromItem)
                ? contents.mustRunOnce(node)
                : node.children().stream().anyMatch(this::differsByShard);
    }
}
