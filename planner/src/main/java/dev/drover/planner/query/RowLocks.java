package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Block.SortKey;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Output;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.sql.Part;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Plans SELECT with FOR UPDATE or its like, so that it locks the rows that it returns and no others. */
final class RowLocks {
    private static final int SPARE_FACTOR = 16;
    private static final int MAX_SPARE = 1000;

    private final Planning planning;
    private final Locality locality;
    private final Gathering gathering;
    private final Function<Block, Step> finish;

    RowLocks(Planning planning, Locality locality, Gathering gathering, Function<Block, Step> finish) {
        this.planning = planning;
        this.locality = locality;
        this.gathering = gathering;
        this.finish = finish;
    }

    /**
     * PostgreSQL locks a subquery's rows as it comes to need them, and a step locks them all. That is the same only if
     * nothing around the subquery stops early or has its conditions tested inside.
     */
    static void checkSubqueries(Block query) {
        Predicate<Term> unlimited = term -> term instanceof Select select
                && !select.locks().isEmpty()
                && select.order().limit() == null
                && Terms.readsDistributed(select);
        if (query.children().stream().noneMatch(child -> child.contains(unlimited))
                || (query instanceof Block.With with
                        && with.definitions().stream().noneMatch(cte -> cte.contains(unlimited))
                        && with.body().children().stream().noneMatch(child -> child.contains(unlimited)))) {
            return;
        }
        boolean partly = query.contains(term -> switch (term) {
            case Select select -> select.order().limit() != null;
            case Block.SetOperation operation -> operation.order().limit() != null;
            case From.Inner inner ->
                !inner.conditions().isEmpty() && inner.items().stream().anyMatch(item -> item.contains(unlimited));
            case From.Outer outer -> outer.contains(unlimited);
            default -> term.is(Term.Kind.EXISTS);
        });
        if (partly) {
            throw Refusals.rowLocks(
                    "A subquery locks rows without a LIMIT, and the query around it may need only some of them.",
                    "Move the conditions and the LIMIT into that subquery");
        }
    }

    Step step(Select query) {
        if (!Terms.readsDistributed(query)) {
            return new Step.Route(planning.print(query).sql(), Step.Site.HOME);
        }
        Select select = shareUnlocked(query);
        Select unlocked = select.withLocks(List.of());
        Locality.Placed<Block> whole = locality.spread(unlocked, true);
        if (whole != null) {
            checkLockable(select, ((Select) whole.term()).from());
            return gathering.scatter(((Select) whole.term()).withLocks(select.locks()), whole);
        }
        List<? extends Term> columns = Gathering.needed(unlocked);
        List<Term> values = new ArrayList<>(columns);
        Order order = select.orderAmong(values);
        Select wide = Select.of(values, select.from());
        Locality.Placed<Block> placed = Terms.canCross(wide) && !select.isOpaque() ? locality.spread(wide, true) : null;
        if (placed == null) {
            throw Refusals.rowLocks(
                    "Its joins, conditions or sort keys need rows of several shards together.",
                    "Name the tables of one keyspace to lock with OF, or select the keys first and lock them with a query on one table");
        }
        checkLockable(select, ((Select) placed.term()).from());
        Select rows = ((Select) gathering.share(placed.term())).withOrder(order.unlimited());
        Step locked = order.limit() == null
                ? gathering.scatter(rows.withLocks(select.locks()), placed)
                : claim(select, rows, placed);
        return finish.apply(Gathering.over(unlocked, columns, planning.input(locked, values, false)));
    }

    /** In a join that isn't co-located, the tables whose rows aren't locked can go to the shards of those that are. */
    private Select shareUnlocked(Select select) {
        if (select.locks().stream().anyMatch(lock -> lock.of().isEmpty()) || locality.spread(select.from()) != null) {
            return select;
        }
        List<Alias> locked =
                select.locks().stream().flatMap(lock -> lock.of().stream()).toList();
        Predicate<From> unlocked = items -> Collections.disjoint(Terms.aliases(items), locked);
        Units units = new Units(planning, locality);
        Select divided = select.withFrom(units.split(units.isolateLocal(select.from(), unlocked::test), false));
        for (From.Unit unit : Terms.findAll(divided.from(), From.Unit.class)) {
            divided = unlocked.test(unit)
                    ? gathering.columns(divided, unit, true)
                    : (Select) Terms.replace(divided, unit, unit.items());
        }
        return divided;
    }

    /** Two shards would lock different copies of a reference table's row, and an input's rows can't be locked at all. */
    private static void checkLockable(Select select, From placed) {
        for (Block.Lock lock : select.locks()) {
            boolean exclusive = lock.strength().compareTo(Part.Locking.Strength.SHARE) > 0;
            for (From.Leaf leaf : Terms.leaves(placed)) {
                if ((lock.of().isEmpty() || lock.of().contains(leaf.alias())) && !isLockable(leaf, exclusive)) {
                    throw Refusals.rowLocks(
                            "It would lock rows of a reference table, or of a subquery that reads several shards.",
                            "Name the distributed tables to lock with OF");
                }
            }
        }
    }

    private static boolean isLockable(From.Leaf leaf, boolean exclusive) {
        return switch (leaf) {
            case From.Table table -> table.footprint() != null || !exclusive;
            case From.View view -> isLockable(view.definition(), exclusive);
            case From.Derived derived -> isLockable(derived.query(), exclusive);
            default -> true;
        };
    }

    private static boolean isLockable(Term query, boolean exclusive) {
        return query instanceof Select select
                ? Terms.leaves(select.from()).stream().allMatch(leaf -> isLockable(leaf, exclusive))
                : query instanceof Block;
    }

    /**
     * Finds the first rows without locking them, then locks those that are still there, until there are enough. Ties
     * are broken at random, so that a queue serves every shard.
     */
    private Step claim(Select select, Select rows, Locality.Placed<Block> placed) {
        Term bound = select.order().bound();
        List<From.Leaf> tables = Terms.leaves(rows.from());
        From.Table first = firstDistributed(rows.from());
        if (bound == null
                || select.order().withTies()
                || first == null
                || !tables.stream().allMatch(From.Table.class::isInstance)) {
            throw Refusals.rowLocks(
                    "With a LIMIT it may read only tables, and the limit must be a constant without WITH TIES.",
                    "Select from the tables directly");
        }
        RowIdentity identity = new RowIdentity(first, tables);
        Term id = identity.text();
        From.Input tried = planning.input(null, List.of(id), true);
        From.Input batch = planning.input(null, List.of(id), true);
        Footprint footprint = Objects.requireNonNull(placed.footprint());
        Select untried = rows.where(List.of(Form.of("? NOT IN (?)", id, tried.selectAll())));

        Printer.Printed lock = planning.print(rows.where(identity.among(batch)).withLocks(select.locks()));
        Step claim = new Step.Claim(
                tried.id(),
                batch.id(),
                candidates(untried, identity, bound, footprint),
                new Step.Scatter(lock.sql(), footprint));
        return lock.inputs().isEmpty() ? claim : new Step.Share(lock.inputs(), claim);
    }

    /** The first rows, with some to spare for those that other workers turn out to hold. */
    private Step.Input candidates(Select rows, RowIdentity identity, Term bound, Footprint footprint) {
        Term limit = Form.of(
                "LEAST(CAST(? AS bigint) + LEAST(CAST(? AS bigint) * " + SPARE_FACTOR + ".0, " + MAX_SPARE + "), "
                        + Long.MAX_VALUE + ")",
                bound,
                bound);
        List<Term> values = new ArrayList<>(identity.parts());
        Order order = rows.orderAmong(values);
        // Naming a row costs more than sorting it, so only the first get a name.
        From.Derived first =
                planning.derived(rows.withValues(values).withOrder(new Order(order.keys(), limit, false, null)));
        List<Term> columns = new ArrayList<>(List.of(
                Form.of("CAST(0 AS integer)"),
                RowIdentity.text(
                        first.alias().columns().subList(0, identity.parts().size()))));
        Order named = order.mapKeys(key ->
                new Output(Terms.placeIn(columns, first.alias().column(((Output) key).index()))));
        From.Input found = planning.input(
                new Step.Scatter(planning.print(Select.of(columns, first)).sql(), footprint), columns, false);

        List<SortKey> keys = new ArrayList<>(named.mapKeys(key -> found.alias().column(((Output) key).index()))
                .keys());
        keys.add(new SortKey(Form.of("pg_catalog.random()"), ""));
        List<Term> listed = List.of(
                found.alias().column(0),
                found.alias().column(1),
                Form.of("COALESCE(CAST(? AS bigint), " + Long.MAX_VALUE + ")", bound));
        Printer.Printed sort = planning.print(Select.of(listed, found).withOrder(new Order(keys, limit, false, null)));
        return new Step.Input(
                planning.input(null, listed, false).id(),
                new Step.Finish(sort.inputs(), sort.sql(), Step.Site.ANY),
                List.of());
    }

    /** A distributed table that no outer join makes null. */
    private static From.@Nullable Table firstDistributed(From.Inner from) {
        for (From item : from.items()) {
            From.Table found =
                    item instanceof From.Outer outer && !outer.full() ? firstDistributed(outer.left()) : null;
            if (item instanceof From.Table table && table.footprint() != null) {
                return table;
            }
            if (found != null) {
                return found;
            }
        }
        return null;
    }
}
