package dev.drover.planner.write;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Kinship;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Query;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the distributed tables of which a write needs only the rows with the key of the row that it writes, so that
 * each shard's part of them will do. One table leads to another when a condition keeps only those rows of the other
 * that have its key. That proves nothing for a table over whose shards a key can be split. What a write in WITH
 * returns counts as a table, with the key of its target.
 */
final class Alignment {
    private final Resolution statement;
    private final Map<Range, List<Range>> leadsTo = new HashMap<>();

    Alignment(Resolution statement) {
        this.statement = statement;
        for (Resolution resolution : statement.withViews()) {
            resolution.statement().walk(node -> {
                read(resolution, node);
                return true;
            });
        }
    }

    /** The table, and all those that it leads to. */
    Set<Range> with(Range table) {
        Set<Range> reached = new HashSet<>();
        Deque<Range> next = new ArrayDeque<>(List.of(table));
        while (!next.isEmpty()) {
            Range range = next.pop();
            if (reached.add(range)) {
                next.addAll(leadsTo.getOrDefault(range, List.of()));
            }
        }
        return reached;
    }

    private void read(Resolution resolution, Node node) {
        switch (node) {
            case Query.Select select ->
                condition(resolution, select.where().item(), select.from().items());
            case Dml.Update update ->
                condition(resolution, update.where().item(), update.from().items());
            case Dml.Delete delete ->
                condition(resolution, delete.where().item(), delete.using().items());
            case FromItem.Join join -> {
                List<FromItem> filtered = switch (join.kind()) {
                    case INNER, CROSS -> List.of(join.left(), join.right());
                    case LEFT -> List.of(join.right());
                    case RIGHT -> List.of(join.left());
                    case FULL -> List.of();
                };
                condition(resolution, join.on(), filtered);
                resolution.mergedColumns(join).forEach(both -> equal(resolution, both.left(), both.right(), filtered));
            }
            default -> {}
        }
    }

    /** Notes a condition that every row of the items must meet to count. */
    void condition(Resolution resolution, @Nullable Expr condition, List<FromItem> filtered) {
        for (Expr conjunct : condition == null ? List.<Expr>of() : condition.conjuncts()) {
            if (conjunct instanceof Expr.Operator operator
                    && isEquality(operator)
                    && operator.left() instanceof Expr.Column left
                    && operator.right() instanceof Expr.Column right) {
                equal(resolution, resolution.binding(left), resolution.binding(right), filtered);
            } else if (conjunct instanceof Expr.InQuery in && !in.negated()) {
                List<Expr> values = in.value() instanceof Expr.Row row ? row.fields() : List.of(in.value());
                for (int i = 0; i < values.size() && values.get(i) instanceof Expr.Column column; i++) {
                    lead(resolution, resolution.binding(column), separableBy(resolution, in.query(), i));
                }
            }
        }
    }

    static boolean isEquality(Expr.Operator operator) {
        return operator.name().equals("=") && operator.schema() == null;
    }

    private void equal(Resolution resolution, Binding one, Binding other, List<FromItem> filtered) {
        if (filtered.stream().anyMatch(item -> isIn(other, item))) {
            lead(resolution, one, other);
        }
        if (filtered.stream().anyMatch(item -> isIn(one, item))) {
            lead(resolution, other, one);
        }
    }

    private void lead(Resolution resolution, Binding from, Binding to) {
        if (Kinship.tiesKeys(resolution.names().schema(), asDeleted(from), asDeleted(to))) {
            lead(((Binding.Field) from).range(), ((Binding.Field) to).range());
        }
        lead(keyOf(resolution, from), keyOf(resolution, to));
    }

    private void lead(@Nullable Range from, @Nullable Range to) {
        if (from != null
                && to != null
                && rowsOf(from).keyspace().equals(rowsOf(to).keyspace())
                && rowsOf(from).splitIndex() < 0
                && rowsOf(to).splitIndex() < 0) {
            leadsTo.computeIfAbsent(from, key -> new ArrayList<>()).add(to);
        }
    }

    private Relation rowsOf(Range range) {
        Dml write = writeOf(range);
        return table(write == null ? range : statement.range(write.table()));
    }

    private static @Nullable Dml writeOf(Range range) {
        return range.origin() instanceof Range.Cte use && use.definition().statement() instanceof Dml write
                ? write
                : null;
    }

    /** An id that an UPDATE returns may have been another row's, to which its children still belong. */
    private Binding asDeleted(Binding column) {
        return column instanceof Binding.Field field && writeOf(field.range()) instanceof Dml.Delete delete
                ? returned(statement, delete, field.index())
                : column;
    }

    /** The column of its own table that a write returns in this place. */
    private static Binding returned(Resolution resolution, Dml write, int index) {
        Outputs outputs = resolution.outputs(write);
        return outputs.complete()
                        && index < outputs.columns().size()
                        && outputs.columns().get(index).binding() instanceof Binding.Field field
                        && field.range().equals(resolution.range(write.table()))
                        && Contents.isDistributed(field.range())
                ? field
                : Binding.UNKNOWN;
    }

    static Relation table(Range range) {
        return Objects.requireNonNull(range.relation());
    }

    private static boolean isIn(Binding column, Node item) {
        return kept(column) instanceof Binding.Field field
                && item.span().contains(field.range().item().span());
    }

    /** The side of a merged column whose value it always has. */
    private static Binding kept(Binding column) {
        if (!(column instanceof Binding.Merged merged)) {
            return column;
        }
        return switch (merged.kind()) {
            case INNER, CROSS, LEFT -> kept(merged.left());
            case RIGHT -> kept(merged.right());
            case FULL -> Binding.UNKNOWN;
        };
    }

    /** The distributed table whose key a column is. */
    private static @Nullable Range keyOf(Resolution resolution, Binding column) {
        if (!(kept(column) instanceof Binding.Field field)) {
            return null;
        }
        return switch (field.range().origin()) {
            case Range.Stored stored -> stored.relation().keyIndex() == field.index() ? field.range() : null;
            case Range.TargetRow row -> {
                WriteTarget target = WriteTarget.of(row.target());
                yield target != null && target.keyPlaces().contains(field.index()) ? target.table() : null;
            }
            case Range.Subquery subquery -> keyOf(resolution, subquery.query(), field.index());
            case Range.View view ->
                keyOf(view.definition(), (Query) view.definition().statement(), field.index());
            case Range.Cte cte
            when !cte.recursive()
                    && new Contents(resolution).uses(cte.definition()) == 1
                    && cte.definition().statement() instanceof Query query -> keyOf(resolution, query, field.index());
            case Range.Cte cte
            when cte.definition().statement() instanceof Dml write ->
                keyOf(resolution, returned(resolution, write, field.index())) == null ? null : field.range();
            default -> null;
        };
    }

    /**
     * The distributed table whose key an output column is, if the query's rows with some keys come from that table's
     * rows with those keys alone.
     */
    static @Nullable Range keyOf(Resolution resolution, Query query, int index) {
        return keyOf(resolution, separableBy(resolution, query, index));
    }

    /** What an output column shows, if the query's rows with some values of it need only the rows with those. */
    private static Binding separableBy(Resolution resolution, Query query, int index) {
        Outputs outputs = resolution.outputs(query);
        if (!(query.body() instanceof Query.Select select)
                || query.limit().isPresent()
                || query.offset().isPresent()
                || !select.distinct().items().isEmpty()
                || !outputs.complete()
                || index >= outputs.columns().size()) {
            return Binding.UNKNOWN;
        }
        Binding column = outputs.columns().get(index).binding();
        // A query that aggregates can show a plain column only if it has GROUP BY.
        boolean separable = select.from().items().stream().anyMatch(item -> isNeverNulled(column, item))
                && query.findAll(Expr.Call.class).stream().allMatch(call -> call.over() == null)
                && (!select.groupBy().isPresent() || groupsBy(resolution, outputs, select, column));
        return separable ? column : Binding.UNKNOWN;
    }

    private static boolean isNeverNulled(Binding column, FromItem item) {
        if (!(item instanceof FromItem.Join join)) {
            return isIn(column, item);
        }
        return switch (join.kind()) {
            case INNER, CROSS -> isNeverNulled(column, join.left()) || isNeverNulled(column, join.right());
            case LEFT -> isNeverNulled(column, join.left());
            case RIGHT -> isNeverNulled(column, join.right());
            case FULL -> false;
        };
    }

    private static boolean groupsBy(Resolution resolution, Outputs outputs, Query.Select select, Binding column) {
        List<Expr> keys = select.groupBy().items();
        return keys.stream().noneMatch(Expr.GroupingSet.class::isInstance)
                && keys.stream().anyMatch(key -> column.equals(groupedColumn(resolution, outputs, key)));
    }

    private static Binding groupedColumn(Resolution resolution, Outputs outputs, Expr key) {
        Binding binding = switch (key) {
            case Expr.Column column -> resolution.binding(column);
            case Expr.Ordinal ordinal -> new Binding.OutputColumn(ordinal.position() - 1);
            default -> Binding.UNKNOWN;
        };
        return binding instanceof Binding.OutputColumn output
                ? outputs.columns().get(output.index()).binding()
                : binding;
    }
}
