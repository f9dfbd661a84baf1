package dev.drover.planner.write;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.RowPlaces;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.schema.Trigger;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Plans an UPDATE of the shard key or the split column as a DELETE and an INSERT of the rows that must change shards. Any
 * other change of key is left to {@link Carrying}, which is slower, and tests policies and checks on the row's old shard.
 */
final class KeyChange {
    private static final Set<Operation> ROW_OPERATIONS =
            Set.of(Operation.SELECT, Operation.INSERT, Operation.UPDATE, Operation.DELETE);

    private final Resolution resolution;
    private final Dml.Update update;
    private final Range named;
    private final Relation table;
    private final Contents contents;
    private final Sharing sharing;
    private final Map<String, Expr> assigned = new HashMap<>();

    KeyChange(Resolution resolution, Dml.Update update) {
        this.resolution = resolution;
        this.update = update;
        named = resolution.range(update.table());
        table = Alignment.table(named);
        contents = new Contents(resolution);
        sharing = new Sharing(resolution);
    }

    /** The rewrite locks its rows in a query, which can't test a table's OID on the shards. */
    static boolean canLock(Dml.Update update) {
        return update.where().items().stream()
                .flatMap(whole -> whole.conjuncts().stream())
                .filter(condition -> condition.findAll(Expr.Call.class).stream().noneMatch(RowPlaces::testsWritten))
                .flatMap(condition -> condition.findAll(Expr.Column.class).stream())
                .noneMatch(column -> column.name().equals("tableoid"));
    }

    /** Null if deleting and inserting would differ from updating. */
    @Nullable
    WritePlan plan(Footprint footprint) {
        if (!table.isDistributed() || !readAssignments() || !isPlain(table) || !returnsOnlyNewRow()) {
            return null;
        }
        Drawing drawing = new Drawing(resolution, update, assigned);
        return drawing.isNeeded() ? drawing.plan() : Contention.leavingWord(resolution, named, move(footprint));
    }

    private WritePlan.Move move(Footprint footprint) {
        Expr where = update.where().item();
        Template.Builder delete = sharing.select(Sharing.partsOf(update), "DELETE FROM ")
                .copy(update.table().span());
        if (update.from().isPresent()) {
            delete.text(" USING ").copy(update.from().content());
        }
        delete.text(" WHERE true");
        if (where != null) {
            delete.text(" AND (").copy(where.span()).text(")");
        }
        // A row whose key stays is never to leave, though its slot may be in transit.
        delete.text(" AND (false");
        for (Column column : table.placingColumns()) {
            delete.text(" OR (")
                    .append(newValue(column))
                    .text(")::" + column.keyType().sqlType() + "::pg_catalog.text COLLATE \"C\" IS DISTINCT FROM "
                            + Quote.qualified(named.name(), column.name()) + "::pg_catalog.text");
        }
        Keys.owned(
                delete.text(") AND NOT "),
                table,
                table.placingColumns().stream().map(this::newValue).toList());
        List<Column> columns = table.columns().stream()
                .filter(column -> !column.isGenerated() && !(assigned.get(column.name()) instanceof Expr.Default))
                .toList();
        return new WritePlan.Move(leaving(delete, columns), footprint, staying(footprint), intake(columns));
    }

    private Template newValue(Column column) {
        Expr value = assigned.get(column.name());
        return value == null
                ? Template.of(Quote.qualified(named.name(), column.name()))
                : builder().copy(value.span()).build();
    }

    private Schema schema() {
        return resolution.names().schema();
    }

    private boolean isPlain(Relation relation) {
        Relation.Behavior behavior = relation.behavior();
        return behavior.triggers().stream().noneMatch(this::couldTell)
                && behavior.rules().isEmpty()
                && behavior.policies().stream()
                        .allMatch(policy -> policy.operations().containsAll(ROW_OPERATIONS))
                && schema().referrers(relation).stream().noneMatch(child -> cascades(relation, child))
                && (relation.kind() != Relation.Kind.TABLE
                        || schema().children(relation).isEmpty())
                && schema().children(relation).stream().allMatch(this::isPlain);
    }

    private boolean couldTell(Trigger trigger) {
        List<String> columns = trigger.updateColumns();
        // PostgreSQL counts a generated column as assigned if one that it depends on is.
        boolean assignsOne = columns.isEmpty()
                || table.columns().stream()
                        .anyMatch(column -> columns.contains(column.name())
                                && (column.isGenerated() || assigned.containsKey(column.name())));
        return trigger.operations().contains(Operation.INSERT)
                || trigger.operations().contains(Operation.DELETE)
                || (trigger.operations().contains(Operation.UPDATE) && assignsOne);
    }

    /** Whether changing a parent's row can change the child's. */
    static boolean cascades(Relation parent, Relation child) {
        return child.constraints().foreignKeys().stream()
                .anyMatch(key -> key.referenced().equals(parent.name())
                        && (key.onUpdate().writes() || key.onDelete().writes()));
    }

    private boolean readAssignments() {
        for (Part.Assignment assignment : update.assignments()) {
            List<Expr> values = assignment.multiple() && assignment.value() instanceof Expr.Row row
                    ? row.fields()
                    : List.of(assignment.value());
            if (values.size() != assignment.columns().size()
                    || assignment.columns().stream().anyMatch(Part.ColumnTarget::partial)) {
                return false;
            }
            for (int i = 0; i < values.size(); i++) {
                assigned.put(assignment.columns().get(i).name(), values.get(i));
            }
        }
        return table.placingColumns().stream().anyMatch(column -> assigned.containsKey(column.name()));
    }

    private boolean returnsOnlyNewRow() {
        return update.returning().targets().items().stream()
                .allMatch(target -> target.findAll(Query.class).isEmpty()
                        && contents.rangesNamedIn(target).allMatch(named::equals));
    }

    private Template.Builder builder() {
        return Template.builder(resolution.source());
    }

    private WritePlan.Input leaving(Template.Builder delete, List<Column> columns) {
        List<WriteSql> values = new ArrayList<>();
        Template.Builder select = sharing.select(Sharing.partsOf(update), "SELECT ");
        for (Column column : columns) {
            Expr value = assigned.get(column.name());
            Template sql = value == null
                    ? Template.of(Quote.qualified(named.name(), column.name()))
                    : InsertPlanner.typed(resolution, value, column);
            select.text(values.isEmpty() ? "" : ", ").append(sql);
            values.add(new WriteSql(sql));
        }
        select.text(" FROM ").copy(update.table().span());
        update.from().items().forEach(item -> select.text(", ").copy(item.span()));
        return new WritePlan.Input(0, new WriteSql(select.build()), new WriteSql(delete.build()), values);
    }

    /** The statement itself, as the rows that leave are gone by then. Its rows are numbered like the inserted ones. */
    private WritePlan.Scatter staying(Footprint footprint) {
        Template.Builder sql = builder().copy(update.span());
        if (update.returning().targets().isPresent()) {
            sql.text(", '0'::pg_catalog.text");
        }
        return new WritePlan.Scatter(WritePlanner.reply(update), new WriteSql(sql.build()), footprint, false);
    }

    private WritePlan.Intake intake(List<Column> columns) {
        List<String> names =
                columns.stream().map(column -> Quote.identifier(column.name())).toList();
        List<WritePlan.Placing> placing = table.placingColumns().stream()
                .map(column -> new WritePlan.Placing(column, columns.indexOf(column), null))
                .toList();
        Template.Builder head = builder()
                .text("INSERT INTO " + table.name().sql() + " AS " + Quote.identifier(named.name()))
                .text(" (" + String.join(", ", names) + ") OVERRIDING SYSTEM VALUE ");
        Template.Builder tail =
                builder().text(" ").copy(update.returning().targets().span());
        return new WritePlan.Intake(
                InsertPlanner.destination(WritePlanner.reply(update), table, head, tail, false),
                placing,
                List.of(),
                Wholeness.of(table, null),
                false);
    }
}
