package dev.drover.planner.query;

import dev.drover.planner.query.Block.Select;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Moves every read of a distributed table into an input. What is left of a query then runs on one shard, so
 * PostgreSQL itself does whatever the shards can't.
 */
final class Lowering {
    private final Planning planning;
    private final Locality locality;
    private final Units units;
    private final Gathering gathering;
    private final TopRows topRows;
    private final Decorrelation decorrelation;

    /** A subquery that is both a grouping key and an output column must stay the same in both places. */
    private final Map<Block, Block> lowered = new HashMap<>();

    Lowering(Planning planning, Locality locality) {
        this.planning = planning;
        this.locality = locality;
        units = new Units(planning, locality);
        gathering = new Gathering(planning, locality, this::step);
        topRows = new TopRows(planning, locality, gathering);
        decorrelation = new Decorrelation(planning, locality);
    }

    /** Plans a query that refers to nothing outside itself, and runs once. */
    Step step(Block query) {
        if (query instanceof Select select && !select.locks().isEmpty()) {
            return new RowLocks(planning, locality, gathering, this::finish).step(select);
        }
        if (!planning.pushdown() || !Terms.readsDistributed(query)) {
            return finish(query);
        }
        Block prepared = query instanceof Select select ? prepare(select) : query;
        Locality.Placed<Block> placed = locality.spread(prepared, true);
        if (placed != null) {
            return gathering.scatter(placed);
        }
        return finish(prepared instanceof Select select ? gather(select, true) : prepared);
    }

    private Step finish(Block query) {
        Printer.Printed printed = planning.print((Block) lower(query));
        return printed.inputs().isEmpty()
                ? new Step.Route(printed.sql(), printed.site())
                : new Step.Finish(printed.inputs(), printed.sql(), printed.site());
    }

    private Term lower(Term term) {
        if (!(term instanceof Block block)) {
            return term.map(child -> lower(
                    child instanceof Block query && planning.pushdown() && Terms.readsDistributed(query)
                            ? Subqueries.reduce(query, term)
                            : child));
        }
        if (!block.contains(
                        each -> each instanceof Select select && !select.locks().isEmpty())
                && !Terms.readsDistributed(block)) {
            return block;
        }
        Block known = lowered.get(block);
        if (known == null) {
            known = (Block) (block instanceof Select select ? nested(select) : block).map(this::lower);
            lowered.put(block, known);
        }
        return known;
    }

    private Select nested(Select select) {
        if (select.locks().isEmpty()) {
            return gather(planning.pushdown() ? prepare(select) : select, false);
        }
        if (!Terms.isClosed(select) || !Terms.canCross(select)) {
            throw Refusals.rowLocks(
                    "A subquery locks rows, and it depends on the query around it or selects a record.",
                    "Lock the rows in the outermost query");
        }
        From.Input locked = planning.input(step(select), select.values(), true);
        return gathering.renamed(select, locked);
    }

    /** Rewrites a query so that the shards can run more of it. */
    private Select prepare(Select select) {
        Select joined = select.isOpaque() ? select : decorrelation.apply(decorrelation.narrowExists(select));
        if (!Terms.readsDistributed(joined.from()) || locality.from(joined.from(), Keys.NONE, false) != null) {
            return joined;
        }
        Select divided = joined.withFrom(units.split(units.isolateLocal(joined.from(), Units::isSmall), false));
        Map<Boolean, List<From.Unit>> small = Terms.findAll(divided.from(), From.Unit.class).stream()
                .collect(Collectors.partitioningBy(unit -> Units.isSmall(unit.items())));
        List<From.Unit> shared = small.getOrDefault(true, List.of());
        List<From.Unit> staying = small.getOrDefault(false, List.of());
        if (shared.isEmpty() || staying.isEmpty()) {
            return joined;
        }
        for (From.Unit unit : shared) {
            divided = gathering.columns(divided, unit, true);
        }
        for (From.Unit unit : staying) {
            divided = (Select) Terms.replace(divided, unit, unit.items());
        }
        return divided;
    }

    /** Replaces the distributed tables that a query names directly. Its subqueries are left to be lowered. */
    private Select gather(Select select, boolean once) {
        boolean pushdown = planning.pushdown() && select.sortsAsItDeduplicates();
        Select pushed = pushdown && !select.isOpaque() && Terms.isClosed(select) ? push(select, once) : null;
        Select rest = pushed != null ? pushed : select;
        Select narrowed = pushdown ? Narrowing.apply(planning, gathering, rest) : rest;
        if (pushed != null) {
            return narrowed;
        }
        Select divided = narrowed.withFrom(units.split(narrowed.from(), false));
        for (From.Unit unit : Terms.findAll(divided.from(), From.Unit.class)) {
            Select grouped = pushdown ? gathering.groups(divided, unit) : null;
            divided = grouped != null ? grouped : gathering.columns(divided, unit, false);
        }
        return divided;
    }

    /** Null unless the shards can run all of FROM, and more. */
    private @Nullable Select push(Select select, boolean once) {
        Select pushed = topRows.ifRisky(select);
        if (pushed == null) {
            pushed = gathering.results(select, once);
        }
        if (pushed == null) {
            pushed = select.isAggregated() ? gathering.partialAggregates(select) : topRows.ofColumns(select);
        }
        return pushed;
    }
}
