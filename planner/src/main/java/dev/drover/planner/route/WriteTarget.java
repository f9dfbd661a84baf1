package dev.drover.planner.route;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Query;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The table that a write changes, behind any views that PostgreSQL updates by itself.
 *
 * @param table the table's range, which is in a view's definition if the statement names a view
 * @param keyPlaces where the key is among the named relation's columns; empty if it isn't there
 * @param splitPlaces the same for the table's split column
 */
public record WriteTarget(Range table, Relation relation, List<Integer> keyPlaces, List<Integer> splitPlaces) {
    /** Where one of the table's {@linkplain Relation#placingColumns placing columns} is among the named relation's. */
    public List<Integer> places(Column placing) {
        return placing.equals(relation.keyColumn()) ? keyPlaces : splitPlaces;
    }

    /** Null if no listed table is behind the range. */
    public static @Nullable WriteTarget of(Range named) {
        if (named.origin() instanceof Range.Stored stored) {
            Relation relation = stored.relation();
            return new WriteTarget(
                    named,
                    relation,
                    relation.isDistributed() ? List.of(relation.keyIndex()) : List.of(),
                    relation.splitIndex() < 0 ? List.of() : List.of(relation.splitIndex()));
        }
        if (!(named.origin() instanceof Range.View view)
                || !(view.definition().statement() instanceof Query query)
                || !(query.body() instanceof Query.Select select)
                || select.from().items().size() != 1
                || !(select.from().item() instanceof FromItem.Table item)) {
            return null;
        }
        Range inner = view.definition().range(item);
        WriteTarget target = of(inner);
        if (target == null) {
            return null;
        }
        List<Outputs.Output> outputs = view.definition().outputs(query).columns();
        return new WriteTarget(
                target.table(),
                target.relation(),
                shown(outputs, target.keyPlaces()),
                shown(outputs, target.splitPlaces()));
    }

    private static List<Integer> shown(List<Outputs.Output> outputs, List<Integer> places) {
        return IntStream.range(0, outputs.size())
                .filter(i -> outputs.get(i).binding() instanceof Binding.Field field && places.contains(field.index()))
                .boxed()
                .toList();
    }
}
