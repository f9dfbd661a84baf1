package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.Pruning;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.UniqueKey;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans an UPDATE, DELETE or MERGE that must act on an earlier moment than that of its own snapshot. Every other table
 * that it reads becomes an input, and so does the list of the rows that it matched at that moment. It then writes just
 * those, and still tests its conditions on their latest versions, as PostgreSQL does after a concurrent update.
 */
public final class Pinning {
    /** How the query of a {@link WritePlan.KeyCheck} begins. */
    public static final String KEY_CHECK = "SELECT drover.require_same_keys(";

    /** All that a write reads. */
    static final Sharing.Need EVERY_TABLE = new Sharing.Need(Pinning::isTable, true);

    private final Resolution resolution;
    private final Dml dml;
    private final boolean changesKey;
    private final Range named;
    private final Sharing sharing;
    private WritePlan.@Nullable Recount recount;
    private WritePlan.@Nullable KeyCheck keyCheck;

    Pinning(Resolution resolution, Dml dml, boolean changesKey) {
        this.changesKey = changesKey;
        this.resolution = resolution;
        this.dml = dml;
        named = resolution.range(dml.table());
        sharing = new Sharing(resolution, this::joinedToTarget);
    }

    /** Whether the plan's steps would read tables in more than one snapshot on a shard, or in unrelated ones on several. */
    public static boolean readsInSteps(Resolution resolution, WritePlan plan) {
        return switch (plan) {
            case WritePlan.Move move -> true;
            case WritePlan.Shared shared -> tableReads(resolution) > 1;
            case WritePlan.Values values -> values.keysReadTables() && tableReads(resolution) > 1;
            case WritePlan.Feed feed ->
                resolution.statement() instanceof Dml.Insert insert
                        && InsertPlanner.tail(insert).stream().anyMatch(part -> readsTables(resolution, part));
            case WritePlan.Scatter scatter -> false;
            case WritePlan.Broadcast broadcast -> false;
            case WritePlan.Refresh refresh -> false;
        };
    }

    /** In how many places the statement reads tables. The target of an INSERT isn't read in a snapshot. */
    public static int tableReads(Resolution resolution) {
        List<Span> filled = resolution.statement().findAll(Dml.Insert.class).stream()
                .map(insert -> insert.table().span())
                .toList();
        return (int) resolution.statement().findAll(FromItem.Table.class).stream()
                .filter(item -> !filled.contains(item.span()))
                .filter(item -> !(resolution.range(item).origin() instanceof Range.Cte use
                        && use.definition().statement() instanceof Dml))
                .filter(item -> readsTables(resolution, item))
                .count();
    }

    static boolean readsTables(Resolution resolution, Node node) {
        return new Contents(resolution).hasRange(node, Pinning::isTable);
    }

    private static boolean isTable(Range range) {
        return range.origin() instanceof Range.Stored || range.origin() instanceof Range.Unlisted;
    }

    WritePlan plan(Pruning pruning) {
        sharing.take(Sharing.partsOf(dml), EVERY_TABLE);
        WriteTarget target = WriteTarget.of(named);
        List<Template.Edit> edits = target == null || target.relation().kind() == Relation.Kind.FOREIGN_TABLE
                ? List.of()
                : confine(target, pruning);
        return new WritePlan.Shared(
                sharing.inputs(), sharing.rest(edits), WritePlanner.reply(dml), recount, keyCheck, true);
    }

    /** Of a table that is compared with the target for equality, only the rows that go with the target's matter. */
    private Optional<Template> joinedToTarget(Range range, Expr condition) {
        if (dml instanceof Dml.Merge
                || !(condition instanceof Expr.Operator equal && Alignment.isEquality(equal))
                || !(equal.left() instanceof Expr.Column left && equal.right() instanceof Expr.Column right)) {
            return Optional.empty();
        }
        Expr.Column own = sharing.isFilterOf(range, left) ? left : right;
        Expr.Column theirs = sharing.isFilterOf(range, left) ? right : left;
        List<Expr> filters = where().items().stream()
                .flatMap(whole -> whole.conjuncts().stream())
                .filter(each -> sharing.isFilterOf(named, each))
                .toList();
        if (filters.isEmpty()
                || !sharing.isFilterOf(range, own)
                || !(resolution.binding(theirs) instanceof Binding.Field field
                        && field.range().equals(named))
                || !(isJoined(range) || staysWithRow(field))) {
            return Optional.empty();
        }
        Template.Builder sql = builder()
                .copy(own.span())
                .text(" IN (SELECT ")
                .copy(theirs.span())
                .text(" FROM ")
                .copy(dml.table().span())
                .text(" WHERE true");
        filters.forEach(each -> require(sql, each));
        return Optional.of(sql.text(")").build());
    }

    /** After a concurrent update PostgreSQL keeps the joined row, but runs a subquery again with the new values. */
    private boolean isJoined(Range range) {
        return WritingCtes.otherItems(dml).stream()
                .anyMatch(item -> item.span().equals(range.item().span()));
    }

    private boolean staysWithRow(Binding.Field field) {
        WriteTarget target = WriteTarget.of(named);
        return target != null
                && (target.keyPlaces().contains(field.index())
                        || key(target.relation())
                                .contains(Quote.qualified(
                                        named.name(), named.columns().get(field.index()))));
    }

    private List<Template.Edit> confine(WriteTarget target, Pruning pruning) {
        Relation table = target.relation();
        List<String> key = key(table);
        String identity = key.isEmpty() ? version(table) : String.join(", ", key);
        int picked = sharing.add(matching(identity, dml instanceof Dml.Merge merge && actsOnUnmatched(merge)));
        // Without a key, a later version of a row would be passed over. A change of key looks at each row twice.
        int locked = key.isEmpty() || changesKey ? lock(identity, picked) : picked;
        if (key.isEmpty()) {
            recount = new WritePlan.Recount(picked, locked, !new Contents(resolution).isVolatile(dml));
        } else {
            keyCheck = new WritePlan.KeyCheck(
                    keyCheck(table, picked),
                    table.isDistributed() ? pruning.footprint(target.table()) : Footprint.HOME);
        }
        String isPicked = among(identity, locked);
        if (!(dml instanceof Dml.Merge merge)) {
            Clause<Expr> where = where();
            Template.Builder sql = builder().text(" WHERE ");
            if (where.isPresent()) {
                sql.text("(").copy(where.content(), sharing.edits()).text(") AND ");
            }
            return List.of(new Template.Edit(where.span(), sql.text(isPicked).build()));
        }
        List<Template.Edit> edits = new ArrayList<>(List.of(and(merge.on(), isPicked)));
        for (Part.MergeWhen when : merge.whens()) {
            if (when.match() == Part.MergeWhen.Match.NOT_MATCHED_BY_SOURCE) {
                Expr condition = when.condition();
                edits.add(
                        condition == null
                                ? new Template.Edit(WritePlanner.then(resolution.source(), when), "AND " + isPicked)
                                : and(condition, isPicked));
            }
        }
        return edits;
    }

    private Template.Edit and(Expr condition, String more) {
        return new Template.Edit(
                condition.span(),
                builder()
                        .text("(")
                        .copy(condition.span(), sharing.edits())
                        .text(") AND " + more)
                        .build());
    }

    static boolean actsOnUnmatched(Dml.Merge merge) {
        return merge.whens().stream().anyMatch(when -> when.match() == Part.MergeWhen.Match.NOT_MATCHED_BY_SOURCE);
    }

    private Clause<Expr> where() {
        return dml instanceof Dml.Update update ? update.where() : ((Dml.Delete) dml).where();
    }

    /** A query for the target's rows that meet the conditions, but for volatile ones, which the write alone tests. */
    private Template.Builder matching(String values, boolean all) {
        List<FromItem> others = all ? List.of() : WritingCtes.otherItems(dml);
        List<Expr> whole = dml instanceof Dml.Merge merge ? List.of(merge.on()) : where().items();
        List<Expr> conditions = whole.stream()
                .flatMap(condition -> condition.conjuncts().stream())
                .filter(each -> !all && !sharing.contents().isVolatile(each))
                .toList();
        List<Node> nodes =
                Stream.<Node>concat(others.stream(), conditions.stream()).toList();
        Template.Builder sql = sharing.select(nodes, "SELECT " + values + " FROM ")
                .copy(dml.table().span())
                .text(" WHERE true");
        // Those on the target alone stay outside, where they can name its shards.
        List<Expr> joining = conditions.stream()
                .filter(each -> !others.isEmpty() && !namesOnlyTarget(each))
                .toList();
        conditions.stream().filter(each -> !joining.contains(each)).forEach(each -> require(sql, each));
        if (!others.isEmpty()) {
            String separator = " AND EXISTS (SELECT FROM ";
            for (FromItem item : others) {
                sql.text(separator).copy(item.span(), sharing.edits());
                separator = ", ";
            }
            sql.text(" WHERE true");
            joining.forEach(each -> require(sql, each));
            sql.text(")");
        }
        return sql;
    }

    private boolean namesOnlyTarget(Expr condition) {
        return sharing.contents().bindings(condition).stream()
                .allMatch(binding ->
                        binding instanceof Binding.Field field && field.range().equals(named));
    }

    private void require(Template.Builder sql, Expr condition) {
        sql.text(" AND (").copy(condition.span(), sharing.edits()).text(")");
    }

    /** It reads the table itself, as a view has no ctid. */
    private WriteSql keyCheck(Relation table, int picked) {
        String name = table.name().sql();
        String columns = String.join(
                ", ",
                keyColumns(table).stream()
                        .map(column -> Quote.qualified("t", column))
                        .toList());
        String key = "ROW(" + columns + ")::pg_catalog.text";
        return new WriteSql(Template.of(KEY_CHECK + Quote.literal(name) + ", " + Quote.literal(key)
                + ", pg_catalog.array_agg(t.tableoid), pg_catalog.array_agg(t.ctid), pg_catalog.array_agg(" + key
                + " COLLATE pg_catalog.\"C\")) FROM " + name + " t WHERE " + among(columns, picked)));
    }

    private List<String> key(Relation table) {
        return keyColumns(table).stream()
                .map(name -> Quote.qualified(named.name(), named.columns().get(place(named, table.columnIndex(name)))))
                .toList();
    }

    /** The columns of a key that the statement can name; or none. */
    private List<String> keyColumns(Relation table) {
        return table.constraints().uniqueKeys().stream()
                .filter(key -> !key.partialOrExpression())
                .sorted(Comparator.comparing(key -> !key.primary()))
                .map(UniqueKey::columns)
                .filter(columns -> columns.stream()
                        .allMatch(name ->
                                Objects.requireNonNull(table.column(name)).notNull()
                                        && place(named, table.columnIndex(name)) >= 0))
                .findFirst()
                .orElse(List.of());
    }

    /** Where a column of the table behind a range is among the range's own; or -1. */
    private static int place(Range range, int column) {
        if (!(range.origin() instanceof Range.View view)) {
            return column;
        }
        Query query = (Query) view.definition().statement();
        FromItem.Table item = (FromItem.Table)
                Objects.requireNonNull(((Query.Select) query.body()).from().item());
        Range inner = view.definition().range(item);
        Binding wanted = new Binding.Field(inner, place(inner, column));
        return view.definition().outputs(query).columns().stream()
                .map(Outputs.Output::binding)
                .toList()
                .indexOf(wanted);
    }

    /** Tells the row versions that the moment shows from later ones. What places a row tells shards' xids apart. */
    private String version(Relation table) {
        if (named.origin() instanceof Range.View || (dml instanceof Dml.Merge merge && actsOnUnmatched(merge))) {
            throw SqlError.refusal(
                    "run this write to " + named.relation() + " in several steps under READ COMMITTED",
                    "Without the table's primary key, it can't tell the rows that it began with from newer ones.",
                    "Write to a table or view that has the primary key, or use REPEATABLE READ.");
        }
        String xmin = Quote.identifier(named.name()) + ".xmin::pg_catalog.text";
        return table.isDistributed()
                ? table.placingColumns().stream()
                        .map(column -> ", " + Quote.qualified(named.name(), column.name()))
                        .reduce(xmin, String::concat)
                : xmin;
    }

    /** Makes an input of the picked rows that still match, which it locks. */
    private int lock(String identity, int picked) {
        return sharing.add(matching(identity, false)
                .text(" AND " + among(identity, picked) + " FOR NO KEY UPDATE OF " + Quote.identifier(named.name())));
    }

    private static String among(String identity, int hole) {
        return "(" + identity + ") IN (" + WriteSql.hole(hole) + ")";
    }

    private Template.Builder builder() {
        return Template.builder(resolution.source());
    }
}
