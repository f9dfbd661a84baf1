package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Kind;
import java.util.List;

/** Cuts down a subquery's rows to those that the expression around it can tell apart. */
final class Subqueries {
    private Subqueries() {}

    static Block reduce(Block query, Term parent) {
        if (!(query instanceof Select select)
                || !select.isRowByRow()
                || select.order().dropsRows()
                || !select.locks().isEmpty()
                || select.distinct().present()) {
            return query;
        }
        if (parent.is(Kind.EXISTS)) {
            Select any = select.withValues(List.of(Terms.TRUE));
            return Terms.isClosed(select)
                    ? any.withOrder(new Order(List.of(), Terms.ONE, false, null))
                    : any.withOrder(Order.NONE).withDistinct(Block.Distinct.ROWS);
        }
        boolean membership = parent.is(Kind.IN_QUERY) || parent.is(Kind.NOT_IN_QUERY);
        return membership && Terms.isClosed(select) && select.values().stream().allMatch(Terms::hasExactEquality)
                ? select.withOrder(Order.NONE).withDistinct(Block.Distinct.ROWS)
                : query;
    }
}
