package dev.drover.planner.write;

import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a change of key whose new values or conditions are volatile. Sorting rows into those that leave and those that
 * stay asks twice, so this asks once beforehand, locking the rows, and has the statement look the answers up by primary key.
 */
final class Drawing {
    private static final String ROW = "drover_row";

    private final Resolution resolution;
    private final Dml.Update update;
    private final Relation table;
    private final Sharing sharing;
    private final TargetRows rows;
    private final List<Value> values = new ArrayList<>();

    private record Value(Column column, Expr expression, String name) {}

    /** @param assigned the new values, by the names of their columns */
    Drawing(Resolution resolution, Dml.Update update, Map<String, Expr> assigned) {
        this.resolution = resolution;
        this.update = update;
        sharing = new Sharing(resolution);
        rows = new TargetRows(resolution, update, sharing);
        table = Alignment.table(rows.named());
        for (Column column : table.placingColumns()) {
            Expr value = assigned.get(column.name());
            if (value instanceof Expr.Default
                    || (value != null && sharing.contents().isVolatile(value))) {
                values.add(new Value(column, value, "drover_value" + values.size()));
            }
        }
    }

    boolean isNeeded() {
        return !asked().isEmpty();
    }

    private List<Expr> asked() {
        return Stream.concat(values.stream().map(Value::expression), rows.volatileConditions().stream())
                .toList();
    }

    /** Null unless the rows have a key, each has one answer, and the statement can store it. */
    WritePlan.@Nullable Shared plan() {
        List<String> key = rows.key(table);
        if (key.isEmpty()
                || !asked().stream().allMatch(this::dependsOnRowAlone)
                || values.stream().anyMatch(value -> value.column.generation() == Column.Generation.IDENTITY_ALWAYS)) {
            return null;
        }
        String identity = "ROW(" + rows.list(key) + ")::pg_catalog.text";
        int hole = withDefaults(lock(identity));
        List<Template.Edit> edits = new ArrayList<>();
        for (Value value : values) {
            edits.add(new Template.Edit(
                    value.expression.span(),
                    "CAST((SELECT pg_catalog.jsonb_object_agg(" + ROW + ", " + value.name + ") FROM ("
                            + WriteSql.hole(hole) + ") drawn) ->> " + identity + " AS " + Keys.typeSql(value.column)
                            + ")"));
        }
        Template.Builder where = Template.builder(resolution.source())
                .text(" WHERE " + identity + " IN (SELECT " + ROW + " FROM (" + WriteSql.hole(hole) + ") drawn)");
        rows.steadyConditions().forEach(condition -> rows.require(where, condition));
        edits.add(new Template.Edit(update.where().span(), where.build()));
        return new WritePlan.Shared(sharing.inputs(), sharing.rest(edits), WritePlanner.reply(update));
    }

    private boolean dependsOnRowAlone(Expr asked) {
        return sharing.contents()
                .rangesNamedIn(asked)
                .allMatch(range -> range.equals(rows.named())
                        || asked.span().contains(range.item().span()));
    }

    private int lock(String identity) {
        Template.Builder list = Template.builder(resolution.source()).text(identity + " AS " + ROW);
        values.stream()
                .filter(value -> !(value.expression instanceof Expr.Default))
                .forEach(value ->
                        list.text(", CAST(").copy(value.expression.span()).text(typed(value)));
        Template.Builder query = rows.matching(list.build(), asked());
        rows.volatileConditions().forEach(condition -> rows.require(query, condition));
        return sharing.add(query.text(rows.locking()));
    }

    /** In a query of their own, so that the home shard draws the ids. */
    private int withDefaults(int locked) {
        String defaults = values.stream()
                .filter(value -> value.expression instanceof Expr.Default)
                .map(value -> ", CAST(" + Keys.defaultSql(table, value.column) + typed(value))
                .collect(Collectors.joining());
        return defaults.isEmpty()
                ? locked
                : sharing.add(Template.builder(resolution.source())
                        .text("SELECT *" + defaults + " FROM (" + WriteSql.hole(locked) + ") locked"));
    }

    private static String typed(Value value) {
        return " AS " + Keys.typeSql(value.column) + ") AS " + value.name;
    }
}
