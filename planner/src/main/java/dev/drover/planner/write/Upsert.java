package dev.drover.planner.write;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.GlobalIndex;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT whose ON CONFLICT may meet a row of another shard key.
 *
 * @param arbiters the ids of the global indexes that it may mean, by name
 * @param freesValues whether DO UPDATE may take a value from a row, so that the order of the rows decides which conflict
 * @param division null if its rows can't be written in separate statements
 */
public record Upsert(
        Relation table,
        WritePlan.Reply reply,
        Map<String, Integer> arbiters,
        boolean changesKey,
        boolean updates,
        boolean freesValues,
        @Nullable Division division) {

    public static Optional<Upsert> of(Analysis analysis) {
        Resolution resolution = analysis.resolution();
        if (!(analysis.statement() instanceof Dml.Insert insert)) {
            return Optional.empty();
        }
        Part.OnConflict conflict = insert.onConflict();
        WriteTarget target = WriteTarget.of(resolution.range(insert.table()));
        if (conflict == null
                || target == null
                || !target.relation().isDistributed()
                || !analysis.pruning().conflictsAcrossKeys(insert)) {
            return Optional.empty();
        }
        List<GlobalIndex> indexes = withPartitions(analysis, target.relation()).stream()
                .flatMap(table -> table.constraints().globalIndexes().stream())
                .filter(index -> mayMean(conflict, index))
                .toList();
        Map<String, Integer> arbiters =
                indexes.stream().collect(Collectors.toMap(GlobalIndex::name, GlobalIndex::id, (one, other) -> one));
        return Optional.of(new Upsert(
                target.relation(),
                WritePlanner.reply(insert),
                arbiters,
                analysis.pruning().changesKey(insert),
                !conflict.assignments().isEmpty(),
                conflict.assignments().stream().anyMatch(assignment -> mayFree(resolution, assignment, indexes)),
                Division.of(analysis, insert, target.relation())));
    }

    /** ORMs set each column to the proposed row's, which in the index is the value that it has. */
    private static boolean mayFree(Resolution resolution, Part.Assignment assignment, List<GlobalIndex> indexes) {
        boolean toProposed = assignment.value() instanceof Expr.Column column
                && column.name().equals(assignment.columns().getFirst().name())
                && resolution.binding(column) instanceof Binding.Field;
        return !toProposed
                && assignment.columns().stream()
                        .anyMatch(column -> indexes.stream()
                                .anyMatch(index -> index.inputs().contains(column.name())));
    }

    private static List<Relation> withPartitions(Analysis analysis, Relation table) {
        List<Relation> children = analysis.context().schema().children(table);
        return children.isEmpty()
                ? List.of(table)
                : children.stream()
                        .flatMap(child -> withPartitions(analysis, child).stream())
                        .toList();
    }

    private static boolean mayMean(Part.OnConflict conflict, GlobalIndex index) {
        if (conflict.keys().isEmpty()) {
            return conflict.constraint() == null || index.name().equals(conflict.constraint());
        }
        return conflict.keys().size() == index.parts().size()
                && conflict.keys().stream()
                        .flatMap(key -> key.findAll(Expr.Column.class).stream())
                        .allMatch(column -> index.inputs().contains(column.name()));
    }
}
