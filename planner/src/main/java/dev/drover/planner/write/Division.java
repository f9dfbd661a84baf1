package dev.drover.planner.write;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How an {@link Upsert} splits into statements with fewer rows, down to one, which can go to any shard. */
public sealed interface Division {
    /** Few enough that one conflict costs few statements, and enough that a conflict in each row costs few more than rows. */
    int MOST_PARTS = 16;

    /** PostgreSQL keeps DO UPDATE from a row that its own statement has written. This keeps it from those of other parts. */
    String CHECK = "require_first_write";

    /** It has one row of VALUES. */
    record Single() implements Division {}

    /** The parts of its VALUES. It {@code begins} if they have the {@link #CHECK} and it doesn't. */
    record Listed(List<Template> parts, boolean begins) implements Division {}

    /** The query's rows go between head and tail. */
    record Queried(WriteSql query, Template head, Template tail, boolean begins) implements Division {}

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
        WritePlan plan = WritePlanner.plan(resolution, analysis.context());
        if (plan instanceof WritePlan.Values values && values.rows().size() == 1) {
            return new Single();
        }
        Part.OnConflict conflict = Objects.requireNonNull(insert.onConflict());
        boolean updates = !conflict.assignments().isEmpty();
        boolean begins = updates
                && conflict.findAll(Expr.Call.class).stream()
                        .noneMatch(call -> call.name().name().equals(CHECK));
        Range named = resolution.range(insert.table());
        // A later part would see the rows of an earlier one.
        boolean readsTable = (plan instanceof WritePlan.Values ? Sharing.partsOf(insert) : InsertPlanner.tail(insert))
                .stream()
                        .anyMatch(part ->
                                new Contents(resolution).hasRange(part, range -> table.equals(range.relation())));
        if (query == null
                || plan instanceof WritePlan.Shared
                || readsTable
                || (begins && named.origin() instanceof Range.View)) {
            return null;
        }
        Template tail = Template.builder(resolution.source())
                .text(" ")
                .copy(
                        new Span(insert.sourceSpan().end(), insert.span().end()),
                        begins ? List.of(checked(resolution.source(), conflict, named)) : List.of())
                .build();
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
                    : new Queried(new InsertPlanner(resolution, insert).rows(query), head, tail, begins);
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
                        .toList(),
                begins);
    }

    private static Template.Edit checked(Source source, Part.OnConflict conflict, Range named) {
        Template.Builder sql = Template.builder(source)
                .text(" WHERE CASE WHEN drover." + CHECK + "(" + Quote.identifier(named.name()) + ".xmin) THEN ");
        if (conflict.where().isPresent()) {
            sql.copy(conflict.where().content());
        } else {
            sql.text("true");
        }
        return new Template.Edit(conflict.where().span(), sql.text(" END").build());
    }
}
