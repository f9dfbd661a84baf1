package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;

/**
 * PostgreSQL merges a plain subquery or view into the query around it, and so computes its columns only for the rows
 * that survive the joins. A shard would compute them for all the rows that it sends. So a column that might fail moves
 * out to where it is used.
 */
final class LateColumns {
    private final Planning planning;
    private final Locality locality;
    private final Views views;
    /** A subquery that is both a grouping key and an output column must stay the same in both places. */
    private final Map<Select, Select> done = new HashMap<>();

    LateColumns(Planning planning, Locality locality, Views views) {
        this.planning = planning;
        this.locality = locality;
        this.views = views;
    }

    Term apply(Term term) {
        if (term instanceof From.View
                || (term instanceof Block
                        && !term.contains(each -> each instanceof From.Derived || each instanceof From.View))) {
            return term;
        }
        if (!(term instanceof Select select)) {
            return term.map(this::apply);
        }
        Select known = done.get(select);
        if (known == null) {
            known = select(select, () -> false);
            done.put(select, known);
        }
        return known;
    }

    /** @param droppedLater whether a query around it drops rows after they have left the shards */
    private Select select(Select select, BooleanSupplier droppedLater) {
        if (!select.locks().isEmpty()
                || select.isOpaque()
                || select.grouping().hasSets()
                || select.contains(Term.Loose.class::isInstance)) {
            return select.map(this::apply);
        }
        BooleanSupplier drops = () -> select.order().limit() != null
                || droppedLater.getAsBoolean()
                || locality.from(select.from(), Keys.NONE, false) == null;
        Select changed = select.withFrom((From) items(select.from(), drops)).mapClauses(this::apply);
        for (From.Leaf leaf : Terms.leaves(changed.from())) {
            if (leaf instanceof From.Derived derived && derived.query() instanceof Select query) {
                changed = moveOut(changed, derived, query, drops);
            }
        }
        return changed;
    }

    /** Does the subqueries in FROM first, so that a column can move out through several. */
    private Term items(Term item, BooleanSupplier drops) {
        if (item instanceof From.View view
                && view.definition() instanceof Select definition
                && isMerged(definition)
                && views.runsAsCaller(view)
                && !Objects.requireNonNull(view.relation().view()).securityBarrier()
                && computesUsedColumn(view, definition)
                && drops.getAsBoolean()) {
            return items(views.inline(view), drops);
        } else if (item instanceof From.Derived derived && derived.query() instanceof Select query && isMerged(query)) {
            return new From.Derived(derived.alias(), select(query, drops));
        }
        return item instanceof From.Inner || item instanceof From.Outer
                ? item.map(child -> items(child, drops))
                : apply(item);
    }

    private static boolean computesUsedColumn(From.View view, Select definition) {
        return view.alias().usedColumns().stream()
                .anyMatch(used -> !used.isWholeRow() && mayFail(value(used, definition), definition));
    }

    private Select moveOut(Select select, From.Derived derived, Select query, BooleanSupplier drops) {
        Set<Alias> alias = Set.of(derived.alias());
        List<Ref> used = Terms.refs(select, alias);
        boolean nullable = !isKept(select.from(), derived);
        if (derived.alias().isOpen()
                || !isMerged(query)
                || used.stream().anyMatch(Ref::isWholeRow)
                || (nullable && (select.isAggregated() || select.distinct().present()))) {
            return select;
        }
        // A join or a filter needs these anyway, and a subquery may use a grouping key only if that is a column.
        Set<Ref> staying = new HashSet<>(Terms.refs(select.from(), alias));
        select.find(Block.class::isInstance).forEach(subquery -> staying.addAll(Terms.refs(subquery, alias)));
        List<Ref> moving = used.stream()
                .filter(column -> !staying.contains(column) && mayFail(value(column, query), query))
                .toList();
        if (moving.isEmpty() || !drops.getAsBoolean()) {
            return select;
        }

        List<Term> values = new ArrayList<>(nullable ? List.of(Terms.TRUE) : List.of());
        for (Ref column : used) {
            Term value = value(column, query);
            List<? extends Term> parts = moving.contains(column) ? Terms.findAll(value, Ref.class) : List.of(value);
            parts.forEach(part -> Terms.placeIn(values, part));
        }
        From.Derived plain = planning.derived(query.withValues(values));
        Map<Term, Term> columns = Terms.columnsFor(values, plain.alias());
        Map<Term, Term> replacements = new HashMap<>();
        for (Ref column : used) {
            Term value = value(column, query);
            replacements.put(
                    column,
                    moving.contains(column)
                            ? enclosed(Terms.substitute(value, columns), nullable, plain.alias())
                            : columns.get(value));
        }
        return (Select) Terms.substitute(Terms.replace(select, derived, plain), replacements);
    }

    /** Where an outer join finds no row, the value is null. Unlike CASE, a subquery keeps a domain. */
    private static Term enclosed(Term value, boolean nullable, Alias alias) {
        Select ifFound = Select.of(List.of(value), From.Inner.EMPTY).where(List.of(alias.column(0)));
        return nullable
                ? Form.of(Kind.SCALAR_QUERY, "(?)", ifFound).with(Trait.POLYMORPHIC)
                : Terms.parenthesized(value);
    }

    private static Term value(Ref column, Select query) {
        return query.outputs()
                .get(column.alias().attributes().indexOf(column.attribute()))
                .value();
    }

    private static boolean isMerged(Select query) {
        return query.order().equals(Order.NONE)
                && query.locks().isEmpty()
                && !query.distinct().present()
                && query.isRowByRow()
                && query.values().stream().noneMatch(Terms::isVolatile)
                && Terms.readsDistributed(query.from());
    }

    private static boolean mayFail(Term value, Select query) {
        return !Terms.isHarmless(value) && query.canStandForColumn(value);
    }

    /** Whether no outer join makes the item null. */
    private static boolean isKept(From from, From.Leaf item) {
        return switch (from) {
            case From.Inner inner -> inner.items().stream().anyMatch(each -> isKept(each, item));
            case From.Outer outer -> !outer.full() && isKept(outer.left(), item);
            default -> from instanceof From.Leaf leaf && leaf.alias().equals(item.alias());
        };
    }
}
