package dev.drover.planner.write;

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
 * @param division null if its rows can't be written in separate statements
 */
public record Upsert(
        Relation table,
        WritePlan.Reply reply,
        Map<String, Integer> arbiters,
        boolean changesKey,
        boolean updates,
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
        Map<String, Integer> arbiters = withPartitions(analysis, target.relation()).stream()
                .flatMap(table -> table.constraints().globalIndexes().stream())
                .filter(index -> mayMean(conflict, index))
                .collect(Collectors.toMap(GlobalIndex::name, GlobalIndex::id, (one, other) -> one));
        return Optional.of(new Upsert(
                target.relation(),
                WritePlanner.reply(insert),
                arbiters,
                analysis.pruning().changesKey(insert),
                !conflict.assignments().isEmpty(),
                Division.of(analysis, insert, target.relation())));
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
