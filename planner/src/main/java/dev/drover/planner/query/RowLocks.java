package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Block.SortKey;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Output;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.sql.Part;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Plans SELECT with FOR UPDATE or its like, so that it locks the rows that it returns and no others. */
final class RowLocks {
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

    Step step(Select select) {
        if (!Terms.readsDistributed(select)) {
            return new Step.Route(planning.print(select).sql(), Step.Site.HOME);
        }
        Select unlocked = select.withLocks(List.of());
        Locality.Placed<Block> whole = locality.spread(unlocked, true);
        if (whole != null) {
            checkLockable(select, ((Select) whole.term()).from());
            return gathering.scatter(((Select) whole.term()).withLocks(select.locks()), whole);
        }
        List<? extends Term> columns = Gathering.needed(unlocked);
        List<Term> values = new ArrayList<>(columns);
        Order order = select.order().mapKeys(key -> new Output(Terms.placeIn(values, select.resolve(key))));
        Select wide = Select.of(values, select.from());
        Locality.Placed<Block> placed = Terms.canCross(wide) && !select.isOpaque() ? locality.spread(wide, true) : null;
        if (placed == null) {
            throw Refusals.rowLocks(
                    "Its joins, conditions or sort keys need rows of several shards together.",
                    "Select the keys first, then lock them with a query on one table");
        }
        checkLockable(select, ((Select) placed.term()).from());
        Select rows = ((Select) gathering.share(placed.term())).withOrder(new Order(order.keys(), null, false, null));
        Step locked = order.limit() == null
                ? gathering.scatter(rows.withLocks(select.locks()), placed)
                : claim(select, rows, placed);
        return finish.apply(Gathering.over(unlocked, columns, planning.input(locked, values, false)));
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
        From.Input count = planning.input(null, List.of(id), true);
        Term wanted = Form.of("CAST(? AS bigint) - (?)", bound, count.selectAll());

        List<Term> values = new ArrayList<>(List.of(id));
        Order order = rows.order().mapKeys(key -> new Output(Terms.placeIn(values, rows.resolve(key))));
        Printer.Printed find = planning.print(rows.withValues(values)
                .where(List.of(Form.of("? NOT IN (?)", id, tried.selectAll())))
                .withOrder(new Order(order.keys(), wanted, false, null)));
        Footprint footprint = Objects.requireNonNull(placed.footprint());
        From.Input found = planning.input(new Step.Scatter(find.sql(), footprint), values, false);
        List<SortKey> keys = new ArrayList<>(order.mapKeys(key -> found.alias().column(((Output) key).index()))
                .keys());
        keys.add(new SortKey(Form.of("pg_catalog.random()"), ""));
        Printer.Printed pick = planning.print(
                Select.of(List.of(found.alias().column(0)), found).withOrder(new Order(keys, wanted, false, null)));

        Printer.Printed lock = planning.print(rows.where(identity.among(batch)).withLocks(select.locks()));
        From.Input locked = planning.input(null, rows.values(), false);
        Step claim = new Step.Claim(
                tried.id(),
                batch.id(),
                count.id(),
                new Step.Finish(pick.inputs(), pick.sql(), Step.Site.ANY),
                new Step.Input(locked.id(), new Step.Scatter(lock.sql(), footprint), List.of()),
                planning.print(locked.selectAll()).sql());
        return lock.inputs().isEmpty() ? claim : new Step.Share(lock.inputs(), claim);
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
