package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.Pruning;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Plans an INSERT: its VALUES are split, or its query runs on each shard, or the query's rows pass through the router. */
final class InsertPlanner {
    private static final Pattern SERIAL = Pattern.compile("nextval\\('(?:[^']|'')*'::regclass\\)");

    private final Resolution resolution;
    private final Source source;
    private final Dml.Insert insert;
    private final Range named;
    private final @Nullable WriteTarget target;
    private final Sharing sharing;
    private final StepEffects effects;
    private final InsertedColumns columns;

    InsertPlanner(Analysis analysis, Dml.Insert insert) {
        resolution = analysis.resolution();
        this.insert = insert;
        source = resolution.source();
        named = resolution.range(insert.table());
        target = WriteTarget.of(named);
        sharing = new Sharing(resolution);
        effects = new StepEffects(analysis, sharing);
        Query query = insert.source();
        Outputs outputs = query == null ? new Outputs(List.of(), true) : resolution.outputs(query);
        columns = new InsertedColumns(
                named,
                insert.columns(),
                insert.overriding(),
                outputs.complete() ? outputs.columns().size() : -1);
    }

    WritePlan plan(Pruning pruning, boolean pinned) {
        boolean distributed = target != null && target.relation().isDistributed();
        Query query = insert.source();
        boolean listed = query == null || isPlainValues(query);
        Alignment alignment = new Alignment(resolution);
        Sharing.Need need = pinned ? Pinning.EVERY_TABLE : WritePlanner.need(target, alignment);
        if (query != null && listed) {
            sharing.take(query.children(), need);
        }
        sharing.take(tail(insert), need);
        if (!sharing.inputs().isEmpty()) {
            return new WritePlan.Shared(sharing.inputs(), sharing.rest(), WritePlanner.reply(insert));
        }
        if (query == null || listed) {
            return distributed ? values(query) : WritePlanner.atHome(resolution, insert);
        }
        Range driver = distributed && !pinned ? driver(query, alignment) : null;
        return driver == null
                ? feed(query, distributed)
                : new WritePlan.Scatter(WritePlanner.reply(insert), awaitingTurn(), pruning.footprint(driver), false);
    }

    /** A limit is worked out before the first row, and a null one is none. */
    private WriteSql awaitingTurn() {
        return WritePlanner.edited(
                source,
                List.of(new Template.Edit(
                        Span.at(insert.sourceSpan().end()), "LIMIT " + WriteSql.hole(WriteSql.TURN))));
    }

    private Relation table() {
        return columns.table();
    }

    private boolean isPlainValues(Query query) {
        return query.body() instanceof Query.Values
                && query.children().size() == 1
                && !query.limit().isPresent()
                && resolution.outputs(query).complete();
    }

    /** ON CONFLICT and RETURNING. */
    static List<Node> tail(Dml.Insert insert) {
        return Sharing.partsOf(insert).stream()
                .filter(part -> part.span().start() >= insert.sourceSpan().end())
                .toList();
    }

    /** The table whose shards can each run the whole statement, because the query keeps its rows' keys. */
    private @Nullable Range driver(Query query, Alignment alignment) {
        int place = columns.place(table().keyColumn());
        Range driver = place < 0 || query.orderBy().isPresent() || query.limit().isPresent()
                ? null
                : Alignment.keyOf(resolution, query, place);
        if (driver == null
                || !Alignment.table(driver).keyspace().equals(table().keyspace())
                || table().splitIndex() >= 0
                || Alignment.table(driver).splitIndex() >= 0
                || table().keyColumn().storedReader().maxChars()
                        < Alignment.table(driver).keyColumn().storedReader().maxChars()) {
            return null;
        }
        Set<Range> aligned = alignment.with(driver);
        Sharing trial = new Sharing(resolution);
        Sharing.Need need = new Sharing.Need(range -> WritePlanner.isForeign(range, aligned), true);
        if (new Contents(resolution).hasRange(query, need.foreign())) {
            return null;
        }
        trial.take(List.of(query), need);
        return trial.inputs().isEmpty() ? driver : null;
    }

    private WritePlan values(@Nullable Query query) {
        List<Part.ValuesRow> rows = query == null ? List.of() : ((Query.Values) query.body()).rows();
        ValuesRows cut = new ValuesRows(resolution, columns);
        List<Node> parts = Sharing.partsOf(insert);
        WritePlan.Destination destination = destination(parts, columns.omitted());
        Template with = sharing.select(parts, "").build();
        List<WritePlan.Row> defaults = List.of(cut.defaultRow());
        return naming(
                columns.omitted(),
                new WritePlan.Values(
                        destination,
                        with,
                        query == null ? defaults : rows.stream().map(cut::row).toList(),
                        Pinning.tableReads(resolution) > 0,
                        rows.stream().anyMatch(cut::keysReadTables),
                        false),
                () -> new WritePlan.Values(destination, with, defaults, false, false, true));
    }

    /**
     * A role that may not name the added columns must leave them to the shard. That can be chosen beforehand only if it will
     * give all rows the key that the home shard would.
     */
    private WritePlan naming(List<Column> added, WritePlan plan, Supplier<WritePlan> leftToShard) {
        if (added.isEmpty()) {
            return plan;
        }
        boolean onePlace = columns.omitted().equals(table().placingColumns())
                && columns.omitted().stream()
                        .allMatch(column ->
                                columns.hasOneDefault(column, resolution.names().schema()));
        return new WritePlan.Naming(
                columns.rightsSql(added),
                plan,
                onePlace ? leftToShard.get() : new WritePlan.Refused(columns.refusalToName(added)));
    }

    private WritePlan feed(Query query, boolean distributed) {
        if (distributed
                && !insert.columns().isPresent()
                && !resolution.outputs(query).complete()
                && table().placingColumns().stream().anyMatch(column -> columns.place(column) > 0)) {
            throw SqlError.refusal(
                    "tell whether this query gives " + table() + " its shard key",
                    "It doesn't know how many columns the query's * stands for.",
                    "List the columns after the table's name.");
        }
        List<WritePlan.Placing> placing = (distributed ? table().placingColumns() : List.<Column>of())
                .stream()
                        .map(column -> new WritePlan.Placing(
                                column,
                                columns.place(column),
                                columns.place(column) < 0 ? columns.defaultSql(column) : null))
                        .toList();
        List<Column> ids = distributed ? orderedIds(query) : List.of();
        List<Column> added = new ArrayList<>(distributed ? columns.omitted() : List.of());
        added.addAll(ids);
        return naming(added, feed(query, placing, ids, added), () -> feed(query, placing, List.of(), List.of()));
    }

    private WritePlan feed(Query query, List<WritePlan.Placing> placing, List<Column> ids, List<Column> added) {
        return new WritePlan.Feed(
                rows(query),
                new WritePlan.Intake(
                        destination(tail(insert), added),
                        placing,
                        ids.stream().map(id -> Keys.defaultSql(table(), id)).toList(),
                        Wholeness.of(target == null ? null : table(), whyWhole(query)),
                        padding(query) != null,
                        added.isEmpty(),
                        effects.ifQueryRunsAhead(insert, query)));
    }

    /** The query as a statement of its own. */
    WriteSql rows(Query query) {
        Template.Edit padding = padding(query);
        return new WriteSql(sharing.whole(query, padding == null ? typedLiterals(query) : List.of(padding))
                .build());
    }

    private static Template.@Nullable Edit padding(Query query) {
        return query.body() instanceof Query.Select select
                        && select.targets().items().isEmpty()
                ? new Template.Edit(select.targets().span(), "true")
                : null;
    }

    /**
     * The serial and identity columns that must ascend in the query's order. A client that asks for that order may sort
     * the returned rows by id to match them to its objects, as SQLAlchemy does.
     */
    private List<Column> orderedIds(Query query) {
        if (!query.orderBy().isPresent()
                || !insert.returning().targets().isPresent()
                || insert.overriding() == Dml.Overriding.USER_VALUE
                || !table().equals(named.relation())) {
            return List.of();
        }
        return table().columns().stream()
                .filter(column -> !columns.given().contains(column.name())
                        && !table().placingColumns().contains(column))
                .filter(column -> column.isIdentity()
                        || SERIAL.matcher(Keys.defaultSql(table(), column)).matches())
                .toList();
    }

    /** In INSERT ... SELECT a bare literal takes its column's type. On its own, the query would make it text. */
    private List<Template.Edit> typedLiterals(Query query) {
        List<Template.Edit> edits = new ArrayList<>();
        List<Outputs.Output> outputs = resolution.outputs(query).columns();
        Relation relation = named.relation();
        for (int i = 0;
                relation != null && i < Math.min(outputs.size(), columns.given().size());
                i++) {
            Expr value = outputs.get(i).value();
            Column column = relation.column(columns.given().get(i));
            boolean partial = insert.columns().isPresent()
                    && insert.columns().items().get(i).partial();
            if (value != null
                    && column != null
                    && !partial
                    && resolution.outputs(query).complete()) {
                edits.add(new Template.Edit(value.span(), typed(resolution, value, column)));
            }
        }
        return edits;
    }

    /** The expression; cast, if it has no type of its own, to the column's type without its length or domain. */
    static Template typed(Resolution resolution, Expr value, Column column) {
        Schema schema = resolution.names().schema();
        DataType type = schema.type(column.typeOid());
        while (type != null && type.kind() == DataType.Kind.DOMAIN) {
            type = schema.type(type.baseOid());
        }
        boolean untyped = value instanceof Expr.Null
                || (value instanceof Expr.Literal literal && literal.kind() == LiteralKind.STRING)
                || (value instanceof Expr.Row && type != null && type.kind() == DataType.Kind.COMPOSITE);
        Template.Builder sql = Template.builder(resolution.source());
        return untyped && type != null
                ? sql.text("CAST(")
                        .copy(value.span())
                        .text(" AS " + type.name().sql() + ")")
                        .build()
                : sql.text("(").copy(value.span()).text(")").build();
    }

    private @Nullable String whyWhole(Query query) {
        Part.OnConflict conflict = insert.onConflict();
        if (conflict != null && !conflict.assignments().isEmpty()) {
            return "ON CONFLICT DO UPDATE must notice a row that comes twice.";
        }
        Contents contents = new Contents(resolution);
        if (tail(insert).stream().anyMatch(part -> contents.hasRange(part, range -> true))) {
            return "The subqueries in RETURNING must not see the rows that are inserted.";
        }
        return effects.whyOneStatement(insert, query);
    }

    private WritePlan.Destination destination(List<Node> kept, List<Column> added) {
        Template.Builder head =
                sharing.select(kept, "INSERT INTO ").copy(insert.table().span());
        columns.list(head, added);
        Template.Builder tail = Template.builder(source)
                .text(" ")
                .copy(new Span(insert.sourceSpan().end(), insert.span().end()));
        return destination(
                WritePlanner.reply(insert), target == null ? null : table(), head, tail, insert.onConflict() != null);
    }

    static WritePlan.Destination destination(
            WritePlan.Reply reply,
            @Nullable Relation table,
            Template.Builder head,
            Template.Builder tail,
            boolean upsert) {
        if (reply.returnsRows()) {
            tail.text(", pg_catalog.current_setting('" + Keys.ROW_SETTING + "')");
        }
        return new WritePlan.Destination(
                reply, table != null && table.isDistributed() ? table : null, head.build(), tail.build(), upsert);
    }
}
