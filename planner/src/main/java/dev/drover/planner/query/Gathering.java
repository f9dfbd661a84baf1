package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Block.Target;
import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Output;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Shared;
import dev.drover.planner.query.Term.Trait;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The ways to bring a query's rows from the shards. Each gives the query that finishes over them, or null. */
final class Gathering {
    private final Planning planning;
    private final Locality locality;
    private final Function<Block, Step> planner;

    Gathering(Planning planning, Locality locality, Function<Block, Step> planner) {
        this.planning = planning;
        this.locality = locality;
        this.planner = planner;
    }

    Step scatter(Locality.Placed<Block> placed) {
        return scatter(placed.term(), placed);
    }

    /** Runs a query on the shards on which a part of it was placed. */
    Step scatter(Block query, Locality.Placed<?> placed) {
        Printer.Printed printed = planning.print((Block) share(query));
        Step.Scatter scatter = new Step.Scatter(printed.sql(), Objects.requireNonNull(placed.footprint()));
        return printed.inputs().isEmpty() ? scatter : new Step.Share(printed.inputs(), scatter);
    }

    /** Makes an input of each subquery that is marked as shared. */
    Term share(Term term) {
        return share(term, new HashMap<>());
    }

    private Term share(Term term, Map<Shared, Term> done) {
        if (!(term instanceof Shared shared)) {
            return term.map(child -> share(child, done));
        }
        return done.computeIfAbsent(shared, unused -> shared(shared.query()));
    }

    /** PostgreSQL runs a subquery only if a row needs it, so what might fail after its aggregates is left to its readers. */
    private Select shared(Block query) {
        if (query instanceof Select select && computesFromTotals(select)) {
            List<Term> totals =
                    select.find(Terms::isAggregate).stream().distinct().toList();
            From.Input input = planning.input(planner.apply(select.withValues(totals)), totals, true);
            Map<Term, Term> columns = Terms.columnsFor(totals, input.alias());
            return select.withFrom(input).mapClauses(term -> PartialAggregates.replace(term, columns));
        }
        return renamed(query, planning.input(planner.apply(query), query.values(), true));
    }

    private static boolean computesFromTotals(Select select) {
        Map<Term, Term> totals = new HashMap<>();
        select.find(Terms::isAggregate).forEach(call -> totals.put(call, Terms.TRUE));
        List<Term> rest = Terms.mapAll(select.values(), value -> PartialAggregates.replace(value, totals));
        return !totals.isEmpty()
                && select.equals(Select.of(List.of(), select.from()).withOutputs(select.outputs()))
                && !select.hasWindows()
                && !select.returnsSets()
                && totals.keySet().stream().noneMatch(Terms::isRecord)
                && select.values().stream().noneMatch(value -> value.contains(part -> part.is(Term.Kind.COLLATE)))
                && rest.stream().allMatch(Terms::isConstant)
                && !rest.stream().allMatch(Terms::isHarmless);
    }

    /** Reads a query's results back from the input that holds them. An untyped constant must stay one. */
    Select renamed(Block query, From.Input input) {
        List<Target> targets = new ArrayList<>();
        for (Target target : query.outputs()) {
            Term value = target.value().is(Kind.UNTYPED)
                    ? target.value()
                    : input.alias().column(targets.size());
            targets.add(new Target(value, target.name()));
        }
        return input.selectAll().withOutputs(targets);
    }

    /** The shards compute the output rows, no more than LIMIT needs; they are sorted and cut again at the end. */
    @Nullable
    Select results(Select select, boolean once) {
        List<Term> values = new ArrayList<>(select.values());
        UnaryOperator<Term> place = key -> key instanceof Output ? key : new Output(Terms.placeIn(values, key));
        Order order = select.order().mapKeys(place);
        Block.Distinct distinct = new Block.Distinct(
                select.distinct().present(), Terms.mapAll(select.distinct().on(), place));
        boolean widened = values.size() > select.outputs().size();
        if (distinct.present()
                && ((distinct.on().isEmpty() ? widened : select.returnsSets())
                        || values.stream().anyMatch(Terms::showsClock))) {
            return null;
        }
        Select core = select.withValues(values.isEmpty() ? List.of(Terms.TRUE) : values)
                .withDistinct(Block.Distinct.NONE)
                .withOrder(Order.NONE);
        Locality.Placed<Block> placed = Terms.canCross(core) ? locality.spread(core, once) : null;
        if (placed == null) {
            return null;
        }
        Term bound = order.bound();
        Order onShards = bound == null && distinct.on().isEmpty()
                ? Order.NONE
                : new Order(order.keys(), bound, order.withTies(), null);
        Step step = scatter(((Select) placed.term()).withDistinct(distinct).withOrder(onShards), placed);
        From.Input input = planning.input(step, core.values(), false);
        UnaryOperator<Term> read = key -> key instanceof Output output
                        && output.index() >= select.outputs().size()
                ? input.alias().column(output.index())
                : key;
        return renamed(select, input)
                .withDistinct(new Block.Distinct(distinct.present(), Terms.mapAll(distinct.on(), read)))
                .withOrder(order.mapKeys(read));
    }

    /** The columns of FROM that the rest of a query uses; at least one, as an input needs that. */
    static List<? extends Term> needed(Select select) {
        return orTrue(Terms.refs(select.withFrom(From.Inner.EMPTY), Terms.aliases(select.from())));
    }

    private static List<? extends Term> orTrue(List<Ref> columns) {
        return columns.isEmpty() ? List.of(Terms.TRUE) : columns;
    }

    /** The query with an item, which starts with these columns, in place of its FROM and WHERE. */
    static Select over(Select select, List<? extends Term> columns, From.Leaf input) {
        return (Select) Terms.substitute(select.withFrom(input), Terms.columnsFor(columns, input.alias()));
    }

    /** The shards aggregate their own rows of each group. */
    @Nullable
    Select partialAggregates(Select select) {
        Locality.Placed<From> from = locality.spread(select.from());
        List<Term> keys = select.allGroupKeys();
        if (from == null || keys.stream().anyMatch(key -> key.contains(term -> term.has(Trait.RETURNS_SET)))) {
            return null;
        }
        if (select.grouping().hasSets() && !GroupKeys.areDistinct(planning, keys)) {
            return null;
        }
        PartialAggregates parts = new PartialAggregates(keys);
        List<Term> aggregates = select.find(Terms::isAggregate);
        boolean addUp = !select.grouping().hasSets() && PartialAggregates.addUpByShard(aggregates, from.keys());
        for (Term aggregate : aggregates) {
            if (!parts.add(aggregate, addUp)) {
                return null;
            }
        }
        From.Input input =
                partials(parts.onShards(select.from(), !select.grouping().keys().isEmpty()));
        Select combined = input == null ? null : parts.combine(select.withFrom(input), keys, input);
        // A column is left over if an expression means a grouping key without being written like it.
        return combined != null && Terms.isClosed(combined) ? combined : null;
    }

    private From.@Nullable Input partials(Select grouped) {
        if (grouped.values().stream().anyMatch(Terms::showsClock)) {
            return null;
        }
        Locality.Placed<From> from = Terms.canCross(grouped) ? locality.spread(grouped.from()) : null;
        Form values = Form.joined(Kind.OTHER, "", grouped.values(), "");
        Form placed = from == null ? null : (Form) locality.operands(values, from.keys());
        if (from == null || placed == null) {
            return null;
        }
        Step step = scatter(grouped.withFrom(from.term()).withValues(placed.operands()), from);
        return planning.input(step, grouped.values(), false);
    }

    /** The shards aggregate one unit of a join by the columns that the rest of the query needs of it. */
    @Nullable
    Select groups(Select select, From.Unit unit) {
        if (!select.isAggregated() || select.isOpaque() || Terms.isVolatile(select)) {
            return null;
        }
        Set<Alias> aliases = Terms.aliases(unit);
        Map<Term, Term> moved = new LinkedHashMap<>();
        for (Term term : select.find(Terms::isAggregate)) {
            if (term instanceof Aggregate call && addsUp(call, aliases, unit.nullable())) {
                moved.put(call, Terms.TRUE);
            } else if (!(term instanceof Aggregate call && PartialAggregates.ignoresDuplicates(call))) {
                return null;
            }
        }
        List<Ref> keys = Terms.refs(select.mapClauses(term -> PartialAggregates.replace(term, moved)), aliases);
        boolean unique = Terms.leaves(unit).stream()
                .allMatch(leaf -> leaf instanceof From.Table table && GroupKeys.isPrimaryKeyAmong(table, keys));
        if (unique || !keys.stream().allMatch(Terms::hasExactEquality)) {
            return null;
        }
        PartialAggregates parts = new PartialAggregates(keys);
        moved.keySet().forEach(call -> parts.add(call, true));
        From.Input input = partials(parts.onShards(unit.items(), true));
        return input == null ? null : replace(parts.combine(select, keys, input), unit, keys, input);
    }

    /** An outer join adds rows of nulls, which only an aggregate of a plain column is sure to ignore. */
    private static boolean addsUp(Aggregate call, Set<Alias> aliases, boolean nullable) {
        return PartialAggregates.isAdditive(call)
                && call.filter().isEmpty()
                && aliases.containsAll(Terms.free(call))
                && call.args().stream().allMatch(Terms::isHarmless)
                && (!nullable || call.args().stream().anyMatch(Ref.class::isInstance));
    }

    /** The shards send the columns that the query needs of one unit. This always works. */
    Select columns(Select select, From.Unit unit, boolean small) {
        List<? extends Term> columns = orTrue(Terms.refs(select, Terms.aliases(unit)));
        Select rows = Select.of(columns, unit.items());
        if (planning.pushdown()
                && select.distinct().equals(Block.Distinct.ROWS)
                && select.isRowByRow()
                && !Terms.isVolatile(select)
                && columns.stream().allMatch(Terms::hasExactEquality)) {
            rows = rows.withDistinct(Block.Distinct.ROWS);
        } else if (planning.pushdown()) {
            rows = rows.withOrder(firstRows(select, unit));
        }
        From.Input input = planning.input(scan(rows), columns, small);
        List<Integer> lookups = lookupColumns(select, columns);
        return replace(select, unit, columns, new From.Input(input.alias(), input.id(), input.step(), lookups, small));
    }

    /** A unit that decides the order, and whose every row gives an output row, need send only its first rows. */
    private static Order firstRows(Select select, From.Unit unit) {
        Term bound = select.order().bound();
        if (bound == null
                || !keepsEveryRow(select.from(), unit)
                || !select.isRowByRow()
                || select.distinct().present()) {
            return Order.NONE;
        }
        Order order = select.order().mapKeys(select::resolve);
        boolean sortable = order.values().stream()
                .allMatch(key -> Terms.filters(key, Terms.aliases(unit)) && Terms.runsAnywhere(key));
        return sortable ? new Order(order.keys(), bound, order.withTies(), null) : Order.NONE;
    }

    private static boolean keepsEveryRow(From from, From.Unit unit) {
        return switch (from) {
            case From.Inner inner ->
                inner.items().size() == 1
                        && inner.conditions().isEmpty()
                        && keepsEveryRow(inner.items().getFirst(), unit);
            case From.Outer outer -> !outer.full() && keepsEveryRow(outer.left(), unit);
            default -> from.equals(unit);
        };
    }

    private Step scan(Select rows) {
        From.Inner from = rows.from();
        if (!Terms.readsDistributed(from)) {
            return planner.apply(rows);
        }
        Locality.Placed<From> placed = locality.afresh().spread(from);
        if (placed == null) {
            throw Refusals.scan();
        }
        return scatter(rows.withFrom(placed.term()), placed);
    }

    private static Select replace(Select select, From.Unit unit, List<? extends Term> columns, From.Input input) {
        return (Select) Terms.substitute(Terms.replace(select, unit, input), Terms.columnsFor(columns, input.alias()));
    }

    /** The columns that a correlated query compares with those of the query around it. PostgreSQL hashes for EXISTS. */
    private static List<Integer> lookupColumns(Select select, List<? extends Term> columns) {
        if (select.values().equals(List.of(Terms.TRUE)) && select.distinct().present()) {
            return List.of();
        }
        Set<Alias> own = Terms.aliases(select.from());
        return select.from().conditions().stream()
                .flatMap(condition -> Terms.equalities(condition).stream())
                .filter(equality -> Terms.hasExactEquality(equality.left())
                        && !Terms.isClosed(equality.right())
                        && Collections.disjoint(Terms.free(equality.right()), own))
                .map(equality -> columns.indexOf(equality.left()))
                .filter(index -> index >= 0)
                .distinct()
                .toList();
    }
}
