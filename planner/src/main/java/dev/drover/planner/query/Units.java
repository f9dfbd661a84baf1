package dev.drover.planner.query;

import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.schema.Relation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Divides a FROM that the shards can't run as a whole into the largest pieces that they can, each with its filters. */
final class Units {
    private final Planning planning;
    private final Locality locality;

    Units(Planning planning, Locality locality) {
        this.planning = planning;
        this.locality = locality;
    }

    /** Whether the columns that the statement uses of an item can all be an input's. */
    static boolean canCross(From item) {
        return Terms.aliases(item).stream()
                .flatMap(alias -> alias.usedColumns().stream())
                .noneMatch(Terms::isRecord);
    }

    /** Whether a filter keeps it to a few keys, or to a few values of a unique index's first column. */
    static boolean isSmall(From.Inner unit) {
        Set<Term> selective = new HashSet<>();
        for (From.Leaf leaf : Terms.leaves(unit)) {
            if (leaf instanceof From.Table table && table.relation() != null && !table.isEverywhere()) {
                Relation relation = table.relation();
                if (relation.isDistributed()) {
                    selective.add(new Ref(table.alias(), relation.keyColumn().name()));
                }
                relation.constraints().uniqueKeys().stream()
                        .flatMap(key -> key.columns().stream().limit(1))
                        .forEach(column -> selective.add(new Ref(table.alias(), column)));
            }
        }
        return unit.conditions().stream()
                .filter(condition -> condition.is(Kind.EQUALS) || condition.is(Kind.IN_LIST))
                .map(condition -> ((Form) condition)
                        .operands().stream()
                                .filter(operand -> !Terms.isConstant(operand))
                                .toList())
                .anyMatch(variable -> variable.size() == 1 && selective.contains(variable.getFirst()));
    }

    /** Sets apart each wanted table that isn't distributed, with its filters, so that it can be shared. */
    From.Inner isolateLocal(From.Inner from, Predicate<From.Inner> wanted) {
        List<From> items = new ArrayList<>();
        List<Term> conditions = new ArrayList<>(from.conditions());
        for (From item : from.items()) {
            From.Inner alone = new From.Inner(List.of(item), own(conditions, Terms.aliases(item), false));
            if (item instanceof From.Table table && table.footprint() == null && wanted.test(alone) && canCross(item)) {
                conditions.removeAll(alone.conditions());
                items.add(new From.Unit(alone, false));
            } else {
                items.add(item);
            }
        }
        return new From.Inner(items, conditions);
    }

    /** Puts every distributed table that the items name directly in a {@link From.Unit}. */
    From.Inner split(From.Inner from, boolean nullable) {
        List<From> waiting = new ArrayList<>(from.items());
        List<Term> conditions = new ArrayList<>(from.conditions());
        List<From> members = new ArrayList<>();
        Map<From, From> unitsByFirstMember = new HashMap<>();
        for (From item : from.items()) {
            if (waiting.contains(item) && isSeed(item)) {
                From.Inner unit = planning.pushdown() ? grow(item, waiting, conditions) : From.Inner.of(item);
                waiting.removeAll(unit.items());
                conditions.removeAll(unit.conditions());
                members.addAll(unit.items());
                unitsByFirstMember.put(unit.items().getFirst(), new From.Unit(unit, nullable));
            }
        }
        List<From> items = new ArrayList<>();
        for (From item : from.items()) {
            From unit = unitsByFirstMember.get(item);
            if (unit != null) {
                items.add(unit);
            } else if (!members.contains(item)) {
                items.add(descend(item, conditions, nullable));
            }
        }
        return new From.Inner(items, conditions);
    }

    /** A table always starts a unit, and so does a view that is still there. */
    private boolean isSeed(From item) {
        if (item instanceof From.Table || item instanceof From.View) {
            return Terms.readsDistributed(item);
        }
        return planning.pushdown() && Terms.isClosed(item) && canCross(item) && locality.spread(item) != null;
    }

    private From.Inner grow(From seed, List<From> waiting, List<Term> conditions) {
        From.Inner unit = From.Inner.of(seed);
        for (int i = 0; i < waiting.size(); i++) {
            From candidate = waiting.get(i);
            List<From> current = unit.items();
            if (current.contains(candidate) || !isLinked(candidate, unit, conditions) || !canCross(candidate)) {
                continue;
            }
            From.Inner joined = new From.Inner(
                    waiting.stream()
                            .filter(item -> current.contains(item) || item.equals(candidate))
                            .toList(),
                    List.of());
            List<Term> ties = own(conditions, Terms.aliases(joined), false).stream()
                    .filter(Units::equatesColumns)
                    .toList();
            joined = new From.Inner(joined.items(), ties);
            if (Terms.isClosed(joined) && locality.spread(joined) != null) {
                unit = joined;
                i = -1;
            }
        }
        for (Term condition : own(conditions, Terms.aliases(unit), true)) {
            From.Inner filtered = From.Inner.of(List.of(unit), List.of(condition));
            if (!unit.conditions().contains(condition) && locality.spread(filtered) != null) {
                unit = filtered;
            }
        }
        return unit;
    }

    private static boolean equatesColumns(Term condition) {
        return condition instanceof Form form
                && form.kind() == Kind.EQUALS
                && !form.has(Trait.HOME_ONLY)
                && form.operands().stream().allMatch(Ref.class::isInstance);
    }

    /** Whether joining the item to the unit is no mere product. */
    private static boolean isLinked(From item, From.Inner unit, List<Term> conditions) {
        Set<Alias> inside = Terms.aliases(unit);
        Set<Alias> added = Terms.aliases(item);
        return !Collections.disjoint(Terms.free(item), inside)
                || conditions.stream()
                        .map(Terms::free)
                        .anyMatch(free -> !Collections.disjoint(free, inside)
                                && !Collections.disjoint(free, added)
                                && free.stream().allMatch(alias -> inside.contains(alias) || added.contains(alias)));
    }

    /** The conditions on these aliases alone. */
    static List<Term> own(List<Term> conditions, Set<Alias> aliases, boolean withSubqueries) {
        return conditions.stream()
                .filter(condition -> Terms.filters(condition, aliases))
                .filter(condition -> withSubqueries || !Terms.hasSubquery(condition))
                .toList();
    }

    /** Plans the inside of an item that is in no unit, taking along the conditions that may be tested there. */
    private From descend(From item, List<Term> conditions, boolean nullable) {
        if (!Terms.readsDistributed(item)) {
            return item;
        }
        if (item instanceof From.Outer outer) {
            List<Term> on = new ArrayList<>(outer.conditions());
            From.Inner left = outer.full() ? outer.left() : filtered(outer.left(), conditions);
            From.Inner right = outer.full() ? outer.right() : filtered(outer.right(), on);
            return new From.Outer(outer.full(), split(left, nullable || outer.full()), split(right, true), on);
        }
        if (item instanceof From.Derived derived && derived.query() instanceof Select query && planning.pushdown()) {
            return new From.Derived(derived.alias(), query.where(inside(derived.alias(), query, conditions)));
        }
        return item;
    }

    /** Moves the conditions on one side of a join to that side. */
    private From.Inner filtered(From.Inner side, List<Term> conditions) {
        if (!planning.pushdown() || !Terms.readsDistributed(side)) {
            return side;
        }
        List<Term> moved = own(conditions, Terms.aliases(side), true);
        conditions.removeAll(moved);
        return From.Inner.of(List.of(side), moved);
    }

    /** The conditions on a subquery's columns, in terms of its own tables, where they would remove the same rows. */
    private static List<Term> inside(Alias alias, Select query, List<Term> conditions) {
        if (alias.isOpen()
                || query.isOpaque()
                || query.hasWindows()
                || query.order().dropsRows()
                || !query.distinct().on().isEmpty()
                || query.grouping().hasSets()
                || Terms.isVolatile(query)) {
            return List.of();
        }
        Map<Term, Term> columns = new HashMap<>();
        boolean mergesRows = !query.isRowByRow() || query.distinct().present();
        List<Term> values = query.values();
        for (int i = 0; i < values.size(); i++) {
            Term value = values.get(i);
            if (query.canStandForColumn(value) && (!mergesRows || Terms.hasExactEquality(value))) {
                columns.put(new Ref(alias, alias.attributes().get(i).name()), Terms.parenthesized(value));
            }
        }
        return own(conditions, Set.of(alias), false).stream()
                .filter(Terms::runsAnywhere)
                .filter(condition -> columns.keySet().containsAll(Terms.findAll(condition, Ref.class)))
                .filter(condition -> staysSmall(condition, columns))
                .map(condition -> Terms.substitute(condition, columns))
                .filter(condition -> !query.from().conditions().contains(condition))
                .toList();
    }

    private static boolean staysSmall(Term condition, Map<Term, Term> columns) {
        return Terms.findAll(condition, Ref.class).stream().allMatch(column -> columns.get(column) instanceof Ref)
                || Terms.mayBeCopied(Terms.substitute(condition, columns));
    }
}
