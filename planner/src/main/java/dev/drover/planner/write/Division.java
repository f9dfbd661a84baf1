package dev.drover.planner.write;

import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How an {@link Upsert} splits into statements with fewer rows, down to one, which can go to any shard. */
public sealed interface Division {
    /** Few enough that one conflict costs few statements, and enough that a conflict in each row costs few more than rows. */
    int MOST_PARTS = 16;

    /** The last column that the parts of a DO UPDATE return. It notes their {@link WrittenRows}, and the client doesn't see it. */
    String NOTE = "drover_note";

    /** It has one row of VALUES. */
    record Single() implements Division {}

    /** The parts of its VALUES. It {@code begins} if they have the {@link #NOTE} and it doesn't. */
    record Listed(List<WriteSql> parts, boolean begins) implements Division {}

    /** The query's rows go between head and tail. */
    record Queried(WriteSql query, Template head, WriteSql tail, boolean begins) implements Division {}

    /** Where each part starts among so many rows, and then their number. */
    static int[] bounds(int rows) {
        int parts = Math.min(rows, MOST_PARTS);
        return IntStream.rangeClosed(0, parts)
                .map(i -> i == 0 ? 0 : (int) ((long) rows * i / parts))
                .toArray();
    }

    static @Nullable Division of(Analysis analysis, Dml.Insert insert, Relation table) {
        Resolution resolution = analysis.resolution();
        Query query = insert.source();
        WritePlan chosen = WritePlanner.plan(analysis);
        WritePlan plan = chosen instanceof WritePlan.Naming naming ? naming.plan() : chosen;
        if (plan instanceof WritePlan.Values values && values.rows().size() == 1) {
            return new Single();
        }
        Part.OnConflict conflict = Objects.requireNonNull(insert.onConflict());
        boolean updates = !conflict.assignments().isEmpty();
        boolean begins = updates
                && insert.returning().targets().items().stream().noneMatch(target -> NOTE.equals(target.alias()));
        // A later part would see the rows of an earlier one.
        boolean readsTable = (plan instanceof WritePlan.Values ? Sharing.partsOf(insert) : InsertPlanner.tail(insert))
                .stream()
                        .anyMatch(part ->
                                new Contents(resolution).hasRange(part, range -> table.equals(range.relation())));
        if (query == null
                || plan instanceof WritePlan.Shared
                || plan instanceof WritePlan.ByRights
                || readsTable
                || Wholeness.hasTriggerForAllRows(table)
                || codeCouldTell(analysis, insert, plan instanceof WritePlan.Values ? null : query)) {
            return null;
        }
        Template tail = tail(resolution, insert, begins ? written(resolution, insert, table) : null);
        Template head = new Sharing(resolution)
                .select(plan instanceof WritePlan.Values ? Sharing.partsOf(insert) : InsertPlanner.tail(insert), "")
                .copy(new Span(
                        Sharing.afterWith(insert).start(), insert.sourceSpan().start()))
                .text(" ")
                .build();
        if (!(plan instanceof WritePlan.Values)) {
            return resolution.outputs(query).complete()
                            && resolution.outputs(query).columns().isEmpty()
                    ? null
                    : new Queried(new InsertPlanner(analysis, insert).rows(query), head, new WriteSql(tail), begins);
        }
        List<Part.ValuesRow> rows = ((Query.Values) query.body()).rows();
        int[] bounds = bounds(rows.size());
        return new Listed(
                IntStream.range(1, bounds.length)
                        .mapToObj(i -> Template.builder(resolution.source())
                                .append(head)
                                .text("VALUES ")
                                .copy(new Span(
                                        rows.get(bounds[i - 1]).span().start(),
                                        rows.get(bounds[i] - 1).span().end()))
                                .append(tail)
                                .build())
                        .map(WriteSql::new)
                        .toList(),
                begins);
    }

    private static boolean codeCouldTell(Analysis analysis, Dml.Insert insert, @Nullable Query readFirst) {
        StepEffects effects = new StepEffects(analysis, new Sharing(analysis.resolution()));
        return effects.whyOneStatement(insert, readFirst) != null
                || (readFirst != null && effects.ifQueryRunsAhead(insert, readFirst) != null);
    }

    /** The columns that name the index tell its rows apart, and any role that may run the statement may read them. */
    private static WrittenRows written(Resolution resolution, Dml.Insert insert, Relation table) {
        Part.OnConflict conflict = Objects.requireNonNull(insert.onConflict());
        Stream<String> listed = Stream.concat(conflict.keys().stream(), Stream.ofNullable(conflict.indexPredicate()))
                .flatMap(key -> key.findAll(Expr.Column.class).stream())
                .map(Expr.Column::name);
        Stream<String> ofConstraint = table.constraints().uniqueKeys().stream()
                .filter(key -> key.name().equals(conflict.constraint()))
                .flatMap(key -> key.columns().stream());
        return WrittenRows.byColumns(
                resolution.range(insert.table()),
                Stream.concat(listed, ofConstraint).toList());
    }

    private static Template tail(Resolution resolution, Dml.Insert insert, @Nullable WrittenRows written) {
        Source source = resolution.source();
        Span span = new Span(insert.sourceSpan().end(), insert.span().end());
        Template.Builder sql = Template.builder(source).text(" ");
        if (written == null) {
            return sql.copy(span).build();
        }
        Part.OnConflict conflict = Objects.requireNonNull(insert.onConflict());
        return sql.copy(span, List.of(written.guard(source, conflict, List.of(), true)))
                .text(insert.returning().targets().isPresent() ? ", " : " RETURNING ")
                .text(written.note() + " AS " + NOTE)
                .build();
    }
}
