package dev.drover.planner.query;

import dev.drover.planner.query.Block.Grouping;
import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The shards pick their first rows or groups by ORDER BY, and the output columns are computed at the end, for the rows
 * that LIMIT keeps. Groups that span shards are picked once they are whole. Each method gives the query that finishes, or null.
 */
final class TopRows {
    private final Planning planning;
    private final Locality locality;
    private final Gathering gathering;

    TopRows(Planning planning, Locality locality, Gathering gathering) {
        this.planning = planning;
        this.locality = locality;
        this.gathering = gathering;
    }

    /** For a query without aggregates, whose output columns the shards can't compute. */
    @Nullable
    Select ofColumns(Select select) {
        return pick(select, Gathering.needed(select));
    }

    /** Only if an output column might fail, or do harm, for a row that LIMIT drops. */
    @Nullable
    Select ifRisky(Select select) {
        if (select.order().limit() == null) {
            return null;
        }
        List<Term> keys = Terms.mapAll(select.order().values(), select::resolve);
        List<Term> early = new ArrayList<>(select.allGroupKeys());
        Select outputs = select.withGrouping(Grouping.NONE).withFrom(From.Inner.EMPTY);
        outputs.find(Terms::isAggregate).forEach(call -> Terms.placeIn(early, call));
        // These need the rows of the shard that they are on.
        for (List<Term> terms : List.of(select.values(), keys)) {
            terms.stream().filter(Terms::readsDistributed).forEach(term -> Terms.placeIn(early, term));
        }
        Map<Term, Term> known = new HashMap<>();
        early.forEach(term -> known.put(term, Terms.TRUE));
        boolean risky = select.values().stream()
                .anyMatch(value -> !keys.contains(value)
                        && !Terms.isConstant(value)
                        && !Terms.isHarmless(PartialAggregates.replace(value, known)));
        Select late = outputs.mapClauses(term -> PartialAggregates.replace(term, known));
        if (!risky || (select.isAggregated() && !standsAlone(outputs, late))) {
            return null;
        }
        Terms.refs(late, Terms.aliases(select.from())).forEach(column -> Terms.placeIn(early, column));
        return pick(select, early.isEmpty() ? List.of(Terms.TRUE) : early);
    }

    /** Whether a grouped query's outputs mean the same over an input, in which no COLLATE overrides another. */
    private static boolean standsAlone(Select outputs, Select late) {
        return Terms.isClosed(late) && !outputs.contains(term -> term.is(Kind.COLLATE) || term.is(Kind.GROUPING));
    }

    /** @param early what the shards compute besides the sort keys; it starts with the grouping keys */
    private @Nullable Select pick(Select select, List<? extends Term> early) {
        Term bound = select.order().bound();
        if (bound == null
                || select.isOpaque()
                || select.hasWindows()
                || select.returnsSets()
                || select.grouping().hasSets()
                || select.distinct().present()
                || !Units.canCross(select.from())) {
            return null;
        }
        List<Term> groupKeys = Terms.firstOutputs(select.allGroupKeys().size());
        List<Term> values = new ArrayList<>(early);
        Order order = select.orderAmong(values);
        Select rows = Select.of(values, select.from())
                .withGrouping(new Grouping(groupKeys, false, select.grouping().having()));
        boolean keepsGroups = !select.isAggregated() || !groupKeys.isEmpty();
        if (!keepsGroups || !Terms.canCross(rows)) {
            return null;
        }
        Locality.Placed<Block> placed = locality.spread(rows, false);
        if (placed != null) {
            Select top = ((Select) placed.term()).withOrder(new Order(order.keys(), bound, order.withTies(), null));
            rows = planning.input(gathering.scatter(top, placed), values, false).selectAll();
        } else if (!select.isAggregated()) {
            return null;
        }
        From.Derived first = planning.derived(rows.withOrder(order));
        Map<Term, Term> columns = Terms.columnsFor(early, first.alias());
        columns.remove(Terms.TRUE);
        return select.withFrom(first)
                .withGrouping(Grouping.NONE)
                .withOrder(select.order().unlimited())
                .mapClauses(term -> PartialAggregates.replace(term, columns));
    }
}
