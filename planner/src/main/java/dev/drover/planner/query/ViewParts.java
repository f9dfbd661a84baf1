package dev.drover.planner.query;

import dev.drover.planner.query.Block.Distinct;
import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Output;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Reads a view by name on each shard, where it gives that shard's groups or first rows, and combines those. That takes
 * no right to the tables behind it, but works only if the view shows all that the combining needs.
 */
final class ViewParts {
    private final Planning planning;
    private final Locality locality;

    ViewParts(Planning planning, Locality locality) {
        this.planning = planning;
        this.locality = locality;
    }

    /** The query that gives the view's rows; null if there is none. */
    @Nullable
    Select combined(From.View view) {
        if (!(view.definition() instanceof Select whole) || !showsItsKeys(whole)) {
            return null;
        }
        Select core = whole.withOrder(Order.NONE).withDistinct(Distinct.NONE);
        From.View parts = parts(view, core);
        Select rows = parts != null ? Select.of(parts.alias().columns(), parts) : null;
        if (rows == null && !whole.order().dropsRows() && !whole.distinct().present()) {
            rows = regrouped(view, core);
        }
        UnaryOperator<Term> shown = key -> new Output(whole.values().indexOf(whole.resolve(key)));
        return rows == null
                ? null
                : rows.withOrder(whole.order().mapKeys(shown))
                        .withDistinct(new Distinct(
                                whole.distinct().present(),
                                Terms.mapAll(whole.distinct().on(), shown)));
    }

    private static boolean showsItsKeys(Select select) {
        Order order = select.order();
        List<Term> keys = new ArrayList<>(order.values());
        keys.addAll(select.distinct().on());
        return !select.isOpaque()
                && !select.returnsSets()
                && select.locks().isEmpty()
                && order.offset() == null
                && (order.limit() == null || order.bound() != null)
                && select.values().stream().noneMatch(Terms::showsClock)
                && select.values().containsAll(Terms.mapAll(keys, select::resolve));
    }

    /** The view under a new alias, if each shard has all that it takes to compute its part of this query. */
    private From.@Nullable View parts(From.View view, Select query) {
        Alias alias = new Alias(planning.newAliasName(), view.alias().attributes(), null);
        From.View parts = new From.View(alias, view.relation(), query);
        return Terms.canCross(query) && locality.spread(parts) != null ? parts : null;
    }

    private @Nullable Select regrouped(From.View view, Select core) {
        List<Term> keys = Terms.mapAll(core.grouping().keys(), core::resolve);
        if (!core.isAggregated()
                || core.hasWindows()
                || !core.grouping().having().isEmpty()
                || !core.values().containsAll(keys)
                || !core.values().stream().allMatch(value -> keys.contains(value) || addsUp(value))) {
            return null;
        }
        // What a shard needs for a group's aggregates is what it needs for their arguments.
        List<Term> operands = Terms.mapAll(
                core.values(),
                value -> keys.contains(value) ? value : Form.joined(Kind.OTHER, "", value.children(), ""));
        From.View parts = parts(view, Select.of(operands, core.from()));
        if (parts == null) {
            return null;
        }
        List<Term> values = new ArrayList<>();
        List<Term> by = new ArrayList<>();
        for (Term value : core.values()) {
            Term column = parts.alias().column(values.size());
            if (value instanceof Aggregate call) {
                String type = view.relation().columns().get(values.size()).typeSql();
                values.add(
                        PartialAggregates.isAdditive(call)
                                ? Form.cast(Aggregate.of("sum", column), type)
                                : Aggregate.of(call.name(), column));
            } else {
                values.add(column);
                by.add(column);
            }
        }
        return Select.of(values, parts).withGrouping(Block.Grouping.by(by));
    }

    private static boolean addsUp(Term value) {
        return value instanceof Aggregate call
                && !call.distinct()
                && !call.name().equals("avg")
                && (PartialAggregates.isAdditive(call) || PartialAggregates.ignoresDuplicates(call));
    }
}
