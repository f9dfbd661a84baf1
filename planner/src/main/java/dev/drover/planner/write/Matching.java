package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;

/**
 * Plans a MERGE whose source rows may match on one shard and be inserted on another. Queries first find out, for each row,
 * whether any shard has a match, or else which WHEN takes it and with what key. The MERGE then gets those answers with its source.
 */
final class Matching {
    private static final String SOURCE = CarriedSource.ALIAS;

    /** The place of the row's WHEN among the statement's; null if none takes it. */
    private static final String WHEN = SOURCE + ".drover_when";

    private static final String MATCHED = "-1";

    private final Resolution resolution;
    private final Dml.Merge merge;
    private final WriteTarget target;
    private final Range named;
    private final List<Column> placing;
    private final List<Part.MergeWhen> unmatched;
    private final Sharing sharing;
    private final CarriedSource source;

    Matching(Resolution resolution, Dml.Merge merge, WriteTarget target) {
        this.resolution = resolution;
        this.merge = merge;
        this.target = target;
        named = resolution.range(merge.table());
        placing = target.relation().placingColumns();
        unmatched = merge.whens().stream()
                .filter(when -> when.match() == Part.MergeWhen.Match.NOT_MATCHED_BY_TARGET)
                .toList();
        sharing = new Sharing(resolution);
        source = new CarriedSource(resolution, merge);
    }

    /** Whether the statement is one that this has made. */
    static boolean isDone(Dml.Merge merge) {
        return CarriedSource.isIn(merge);
    }

    /** In such a statement, a placing column of the row that the source's matches or is to become. */
    static String storedValue(Relation table, Column column) {
        return "CAST(" + SOURCE + "." + key(table.placingColumns().indexOf(column)) + " AS " + column.typeSql() + ")";
    }

    /** Only then does PostgreSQL look at a match again, and insert after all if another transaction has taken it away. */
    static boolean changesMatches(Dml.Merge merge) {
        return merge.whens().stream()
                .anyMatch(when ->
                        when.match() == Part.MergeWhen.Match.MATCHED && when.action() != Part.MergeWhen.Action.NOTHING);
    }

    static boolean hasStar(Part.MergeWhen when) {
        Part.ValuesRow row = when.values();
        return row != null && row.values().stream().anyMatch(Expr.Star.class::isInstance);
    }

    WritePlan plan() {
        if (sharing.contents().isVolatile(merge.on()) || unmatched.stream().anyMatch(Matching::hasStar)) {
            throw refusal(
                    "ON is volatile, or a * hides which value is the key.",
                    "List the values, and move volatile calls to the source.");
        }
        int rows = sharing.add(
                sharing.select(List.of(merge.source()), "SELECT pg_catalog.row_number() OVER () AS drover_number")
                        .text(source.columns() + " FROM ")
                        .copy(merge.source().span()));
        int placed = sharing.add(withKeys(withWhens(rows, sharing.add(matches(rows)))));
        WritePlan plan = new WritePlan.Shared(sharing.inputs(), sharing.rest(edits(placed)), WritePlanner.reply(merge));
        String rights = Rights.onColumns(
                        Alignment.table(named),
                        "SELECT",
                        placing.stream().map(this::asNamed).toList()) + " AND "
                + new TargetRows(resolution, merge, sharing).keepsPoliciesSql(target.relation());
        for (Part.MergeWhen when : unmatched) {
            InsertedColumns columns = InsertedColumns.of(named, when);
            List<Column> added = when.action() == Part.MergeWhen.Action.INSERT ? columns.omitted() : List.of();
            if (!added.isEmpty()) {
                plan = new WritePlan.Naming(
                        columns.rightsSql(added), plan, new WritePlan.Refused(columns.refusalToName(added)));
            }
        }
        return new WritePlan.ByRights(
                Footprint.all(target.relation().keyspace()),
                List.of(new WritePlan.Option(rights, plan)),
                new WritePlan.Refused(refusal(
                        "It must read the shard keys of the rows that match, which this role can't.",
                        "Grant SELECT on the shard key, and name a column of the target in ON.")));
    }

    private Template.Builder matches(int rows) {
        Template.Builder sql = sharing.select(List.of(merge.on()), "SELECT " + SOURCE + ".drover_number");
        for (int i = 0; i < placing.size(); i++) {
            sql.text(", " + Quote.qualified(named.name(), asNamed(placing.get(i))) + " AS " + found(i));
        }
        return sql.text(" FROM " + from(rows) + " JOIN ")
                .copy(merge.table().span())
                .text(" ON ")
                .copy(merge.on().span());
    }

    /** Being sorted, it isn't merged into the query around it, which would ask its conditions again. */
    private Template withWhens(int rows, int matches) {
        Template.Builder sql = builder().text("SELECT " + SOURCE + ".*");
        for (int i = 0; i < placing.size(); i++) {
            sql.text(", drover_match." + found(i));
        }
        sql.text(", CASE WHEN drover_match.drover_number IS NOT NULL THEN " + MATCHED);
        for (Part.MergeWhen when : unmatched) {
            Expr condition = when.condition();
            sql.text(" WHEN (")
                    .append(condition == null ? Template.of("true") : copy(condition))
                    .text(") THEN " + unmatched.indexOf(when));
        }
        return sql.text(" END AS drover_when FROM " + from(rows)
                        + " LEFT JOIN (SELECT DISTINCT ON (drover_number) * FROM ("
                        + WriteSql.hole(matches) + ") matches) drover_match ON drover_match.drover_number = " + SOURCE
                        + ".drover_number ORDER BY " + SOURCE + ".drover_number")
                .build();
    }

    private Template.Builder withKeys(Template rows) {
        Template.Builder sql = sharing.select(unmatched, "SELECT " + SOURCE + ".*");
        for (int i = 0; i < placing.size(); i++) {
            String type = Keys.typeSql(placing.get(i));
            sql.text(", CASE " + WHEN + " WHEN " + MATCHED + " THEN CAST(" + SOURCE + "." + found(i) + " AS " + type
                    + ")");
            for (Part.MergeWhen when : unmatched) {
                if (when.action() == Part.MergeWhen.Action.INSERT) {
                    sql.text(" WHEN " + unmatched.indexOf(when) + " THEN CAST(")
                            .append(inserted(when, placing.get(i)))
                            .text(" AS " + type + ")");
                }
            }
            sql.text(" END AS " + key(i));
        }
        return sql.text(" FROM (").append(rows).text(")" + source.unpacked());
    }

    private Template inserted(Part.MergeWhen when, Column column) {
        InsertedColumns columns = InsertedColumns.of(named, when);
        int place = columns.place(column);
        return place < 0 || values(when).get(place) instanceof Expr.Default
                ? Template.of(columns.defaultSql(column))
                : copy(values(when).get(place));
    }

    private List<Template.Edit> edits(int placed) {
        List<Template.Edit> edits = new ArrayList<>(source.stars());
        edits.add(new Template.Edit(merge.source().span(), from(placed)));
        edits.add(new Template.Edit(
                merge.on().span(),
                builder()
                        .text("(")
                        .copy(merge.on().span())
                        .text(") AND " + WHEN + " = " + MATCHED)
                        .build()));
        if (changesMatches(merge)) {
            edits.add(new Template.Edit(
                    Span.at(merge.whens().getFirst().span().start()),
                    "WHEN NOT MATCHED AND CASE WHEN " + WHEN + " = " + MATCHED
                            + " THEN drover.lost_match() END THEN DO NOTHING"));
        }
        unmatched.forEach(when -> edits.add(new Template.Edit(
                when.span(), when.action() == Part.MergeWhen.Action.INSERT ? insert(when) : Template.of(""))));
        return edits;
    }

    private Template insert(Part.MergeWhen when) {
        InsertedColumns columns = InsertedColumns.of(named, when);
        List<Template> values =
                new ArrayList<>(values(when).stream().map(this::copy).toList());
        for (Column column : placing) {
            Template key = Template.of(SOURCE + "." + key(placing.indexOf(column)));
            if (columns.place(column) < 0) {
                values.add(key);
            } else {
                values.set(columns.place(column), key);
            }
        }
        Template.Builder sql =
                builder().text("WHEN NOT MATCHED AND " + WHEN + " = " + unmatched.indexOf(when) + " THEN INSERT");
        columns.list(sql, columns.omitted());
        for (int i = 0; i < values.size(); i++) {
            sql.text(i == 0 ? "VALUES (" : ", ").append(values.get(i));
        }
        return sql.text(")").build();
    }

    private static List<Expr> values(Part.MergeWhen when) {
        Part.ValuesRow row = when.values();
        return row == null ? List.of() : row.values();
    }

    private String from(int hole) {
        return "(" + WriteSql.hole(hole) + ")" + source.unpacked();
    }

    private String asNamed(Column column) {
        return InsertedColumns.of(named, unmatched.getFirst()).asNamed(column).name();
    }

    private static String found(int placing) {
        return "drover_found" + placing;
    }

    private static String key(int placing) {
        return "drover_key" + placing;
    }

    private Template copy(Expr value) {
        return builder().copy(value.span()).build();
    }

    private Template.Builder builder() {
        return Template.builder(resolution.source());
    }

    private static SqlError refusal(String why, String hint) {
        return SqlError.refusal("run this MERGE over several shards", why, hint);
    }
}
