package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Trigger;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Template;
import dev.drover.planner.sql.Utility;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;

/** How to run a COPY over several shards. */
public sealed interface CopyPlan {
    /**
     * COPY FROM STDIN into a distributed table.
     *
     * @param sql the COPY for each shard; placing columns that the client left out come first
     * @param places of each of the table's placing columns among the client's columns, or -1
     * @param storesEveryValidRow whether no WHERE or trigger can leave a row out
     */
    record From(
            Relation table,
            Template sql,
            List<Utility.Option> options,
            List<Integer> places,
            boolean storesEveryValidRow)
            implements CopyPlan {}

    /** COPY TO STDOUT of a query's rows. The tail is the statement from its TO on. */
    record To(WriteSql query, Template tail, List<Utility.Option> options) implements CopyPlan {
        /** A COPY with the same options, of no rows of these columns. */
        public String withoutRows(Source source, List<String> columns) {
            return columns.stream()
                            .map(column -> "NULL AS " + Quote.identifier(column))
                            .collect(Collectors.joining(", ", "COPY (SELECT ", " WHERE false) "))
                    + tail.render(source);
        }
    }

    /** PostgreSQL rejects it, as any shard will say. */
    record Invalid() implements CopyPlan {}

    static CopyPlan of(Resolution resolution, Utility.Copy copy) {
        if (copy.endpoint() != Utility.Copy.Endpoint.CLIENT) {
            throw SqlError.refusal(
                    "copy a distributed table to or from a server's file or program",
                    "Each shard has files and programs of its own.",
                    "Use STDIN or STDOUT, as psql's \\copy does.");
        }
        Source source = resolution.source();
        FromItem.Table named = copy.table();
        if (named == null) {
            Statement query = Objects.requireNonNull(copy.query());
            return to(source, copy, Template.builder(source).copy(query.span()));
        }
        Relation table = resolution.range(named).relation();
        if (table == null || !table.isDistributed() || (!copy.from() && table.kind() != Relation.Kind.TABLE)) {
            return new Invalid();
        }
        List<String> columns = copy.columns().isPresent()
                ? copy.columns().items().stream().map(Part.ColumnTarget::name).toList()
                : table.columns().stream()
                        .filter(column -> !column.isGenerated())
                        .map(Column::name)
                        .toList();
        if (columns.stream()
                        .distinct()
                        .map(table::column)
                        .filter(c -> c != null && !c.isGenerated())
                        .count()
                < columns.size()) {
            return new Invalid();
        }
        if (copy.from()) {
            return from(source, copy, table, columns);
        }
        String list = columns.stream().map(Quote::identifier).collect(Collectors.joining(", "));
        return to(
                source,
                copy,
                Template.builder(source)
                        .text("SELECT " + list + " FROM ONLY " + table.name().sql()));
    }

    private static From from(Source source, Utility.Copy copy, Relation table, List<String> columns) {
        List<String> placing = table.placingColumns().stream().map(Column::name).toList();
        String omitted = placing.stream()
                .filter(name -> !columns.contains(name))
                .map(name -> Quote.identifier(name) + ",")
                .collect(Collectors.joining());
        List<Template.Edit> edits = omitted.isEmpty()
                ? List.of()
                : List.of(new Template.Edit(Span.at(copy.columns().content().start()), omitted));
        boolean triggerMaySkip = table.behavior().triggers().stream()
                .anyMatch(trigger -> trigger.timing() == Trigger.Timing.BEFORE
                        && trigger.operations().contains(Operation.INSERT));
        return new From(
                table,
                Template.builder(source).copy(copy.span(), edits).build(),
                copy.options(),
                placing.stream().map(columns::indexOf).toList(),
                !triggerMaySkip && !copy.where().isPresent());
    }

    private static To to(Source source, Utility.Copy copy, Template.Builder query) {
        Template.Builder tail = Template.builder(source).text("TO ");
        // The oldest syntax puts BINARY before the table.
        List<Utility.Option> early = copy.options().stream()
                .filter(option -> option.span().start() < copy.endpointSpan().start())
                .toList();
        tail.copy(new Span(copy.endpointSpan().start(), copy.span().end())).text(early.isEmpty() ? "" : " BINARY");
        return new To(new WriteSql(query.build()), tail.build(), copy.options());
    }
}
