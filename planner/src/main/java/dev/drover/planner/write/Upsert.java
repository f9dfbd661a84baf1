package dev.drover.planner.write;

import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.GlobalIndex;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * An INSERT whose ON CONFLICT may meet a row of another shard key.
 *
 * @param arbiters the ids of the global indexes that it may mean, by name
 * @param rows the statement for each of its rows alone; empty unless they are plain VALUES that need no other shard
 */
public record Upsert(
        Relation table,
        WritePlan.Reply reply,
        Map<String, Integer> arbiters,
        boolean updates,
        boolean changesKey,
        List<Template> rows) {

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
        boolean listed = WritePlanner.plan(resolution, analysis.context()) instanceof WritePlan.Values;
        return Optional.of(new Upsert(
                target.relation(),
                WritePlanner.reply(insert),
                arbiters,
                !conflict.assignments().isEmpty(),
                analysis.pruning().changesKey(insert),
                listed ? rows(analysis, insert) : List.of()));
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

    private static List<Template> rows(Analysis analysis, Dml.Insert insert) {
        Span all = insert.span();
        if (insert.source() == null) {
            return List.of(Template.builder(analysis.source()).copy(all).build());
        }
        List<Part.ValuesRow> rows = ((Query.Values) insert.source().body()).rows();
        return rows.stream()
                .map(row -> Template.builder(analysis.source())
                        .copy(new Span(all.start(), rows.getFirst().span().start()))
                        .copy(row.span())
                        .copy(new Span(rows.getLast().span().end(), all.end()))
                        .build())
                .toList();
    }
}
