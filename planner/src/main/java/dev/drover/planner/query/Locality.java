package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Shared;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Family;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Proves that a piece of a query can run on the shards as it stands. Either each shard computes a part, and the parts
 * add up to the answer, or the shard that evaluates the piece has all that it needs.
 *
 * <p>Each method takes the anchors: the {@link Keys} of the rows for which a shard evaluates the piece. A subquery
 * that is tied to an anchor finds all of its rows on that shard. A null result means that there is no proof.
 */
final class Locality {
    /** Past this much work on one statement, nothing more is pushed down. */
    private static final int MAX_STEPS = 200_000;

    /** Aggregates whose results don't depend on the order of their rows. */
    private static final Set<String> ORDERLESS =
            Set.of("count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every");

    private final Schema schema;
    private int steps;

    Locality(Schema schema) {
        this.schema = schema;
    }

    /** One that has done no work yet. */
    Locality afresh() {
        return new Locality(schema);
    }

    /**
     * A piece that the shards can run.
     *
     * @param term with the subqueries that must be computed first marked as {@link Shared}
     * @param footprint the slots whose shards each compute a part; null if one shard computes the whole
     * @param keys for a query, those of its output columns
     */
    record Placed<T extends Term>(T term, @Nullable Footprint footprint, Keys keys) {
        boolean isSpread() {
            return footprint != null;
        }
    }

    /**
     * Null unless the shards each compute a part of the query.
     *
     * @param once whether PostgreSQL would run it once, so that its own volatile functions may run where its rows are
     */
    @Nullable
    Placed<Block> spread(Block block, boolean once) {
        Placed<Block> placed = block(block, Keys.NONE, once);
        return placed != null && placed.isSpread() ? placed : null;
    }

    /** Null unless the shards each compute a part of the rows. */
    @Nullable
    Placed<From> spread(From from) {
        Placed<From> placed = from(from, Keys.NONE, false);
        return placed != null && placed.isSpread() ? placed : null;
    }

    /** Whether a view's definition can run on the shards with nothing sent to them. */
    boolean isSelfContained(From.View view) {
        return view(view) != null;
    }

    private @Nullable Placed<Block> block(Block block, Keys anchors, boolean once) {
        if (block instanceof Select select) {
            return select(select, anchors, once);
        }
        if (block instanceof Block.SetOperation operation) {
            return setOperation(operation, anchors);
        }
        Block values = block instanceof Block.Values ? (Block) operands(block, anchors) : null;
        return values == null ? null : new Placed<>(values, null, Keys.NONE);
    }

    /** A query in another. Each shard could pick other rows for a LIMIT, so such a query must run only once. */
    @Nullable
    Placed<Block> nested(Block block, Keys anchors) {
        Placed<Block> placed = block(block, anchors, false);
        return placed != null && !placed.isSpread() && mayDiffer(block) && Terms.isClosed(block) ? null : placed;
    }

    private static boolean mayDiffer(Block block) {
        if (!(block instanceof Select select)) {
            return block instanceof Block.SetOperation operation
                    && operation.order().dropsRows();
        }
        return select.order().dropsRows() || computesInOrder(select);
    }

    /** Whether its result, and the order of that, owe nothing to the order of its FROM's rows. */
    static boolean ignoresRowOrder(Select select) {
        return !select.isOpaque()
                && !computesInOrder(select)
                && (select.isAggregated() || !select.order().keys().isEmpty());
    }

    private static boolean computesInOrder(Select select) {
        return select.hasWindows()
                || !select.distinct().on().isEmpty()
                || select.find(Terms::isAggregate).stream()
                        .anyMatch(term -> !(term instanceof Aggregate call && ORDERLESS.contains(call.name())));
    }

    private @Nullable Placed<Block> select(Select select, Keys anchors, boolean once) {
        Placed<From> from = select.locks().isEmpty() ? from(select.from(), anchors, once) : null;
        if (from == null) {
            return null;
        }
        Keys keys = select.grouping().hasSets() ? from.keys().nullableBut(select.commonGroupKeys()) : from.keys();
        if (from.isSpread() && !splitsBy(select, keys)) {
            return null;
        }
        Attempt attempt = new Attempt(this, anchors.plus(keys), once);
        Select placed = select.withFrom(from.term()).mapClauses(attempt::place);
        Keys outputs = select.isOpaque()
                ? Keys.NONE
                : keys.renamed(
                        select.values(), Terms.firstOutputs(select.outputs().size()));
        return attempt.failed() ? null : new Placed<>(placed, from.footprint(), outputs);
    }

    /** Whether each group, window and set of duplicates is on one shard. */
    private static boolean splitsBy(Select select, Keys keys) {
        if (!select.order().equals(Order.NONE)
                || (select.isAggregated() && select.commonGroupKeys().stream().noneMatch(keys::separates))) {
            return false;
        }
        for (Term window : select.find(term -> term.is(Kind.WINDOW))) {
            if (window.children().stream()
                    .filter(part -> part.is(Kind.PARTITION_KEY))
                    .flatMap(part -> part.children().stream())
                    .noneMatch(keys::separates)) {
                return false;
            }
        }
        List<Term> distinct = select.distinct().on().isEmpty()
                ? select.values()
                : select.distinct().on();
        return !select.distinct().present()
                || (!select.isOpaque() && distinct.stream().map(select::resolve).anyMatch(keys::separates));
    }

    private @Nullable Placed<Block> setOperation(Block.SetOperation operation, Keys anchors) {
        List<Block> operands = new ArrayList<>();
        Footprint footprint = null;
        Keys keys = Keys.NONE;
        for (Block operand : operation.operands()) {
            Placed<Block> placed = nested(operand, anchors);
            if (placed == null || (!operands.isEmpty() && placed.isSpread() != (footprint != null))) {
                return null;
            }
            keys = operands.isEmpty() ? placed.keys() : keys.common(placed.keys());
            footprint = union(footprint, placed.footprint());
            operands.add(placed.term());
        }
        boolean splits =
                operation.isUnionAll() || keys.columns().keySet().stream().anyMatch(keys::separates);
        if (footprint != null && !(splits && operation.order().equals(Order.NONE))) {
            return null;
        }
        Attempt attempt = new Attempt(this, anchors, false);
        Block placed = new Block.SetOperation(
                operation.kind(), operation.all(), operands, operation.order().map(attempt::place));
        return attempt.failed() ? null : new Placed<>(placed, footprint, keys);
    }

    private static @Nullable Footprint union(@Nullable Footprint first, @Nullable Footprint second) {
        if (first == null || second == null) {
            return first == null ? second : first;
        }
        return first.union(second);
    }

    @Nullable
    Placed<From> from(From from, Keys anchors, boolean once) {
        if (++steps > MAX_STEPS
                || (from instanceof From.Leaf leaf && leaf.alias().isOpen())) {
            return null;
        }
        return switch (from) {
            case From.Table table -> table(table);
            case From.View view -> view(view);
            case From.Derived derived -> derived(derived, anchors);
            case From.Functions functions -> whole((From) operands(functions, anchors));
            case From.Input input -> whole(input.small() ? input : null);
            case From.Inner inner -> inner(inner, anchors, once);
            case From.Outer outer -> outer(outer, anchors);
            case From.CteUse use -> null;
            case From.Unit unit -> null;
        };
    }

    private static @Nullable Placed<From> whole(@Nullable From from) {
        return from == null ? null : new Placed<>(from, null, Keys.NONE);
    }

    private @Nullable Placed<From> table(From.Table table) {
        Relation relation = table.relation();
        if (relation == null || table.footprint() == null) {
            return whole(table.isEverywhere() ? table : null);
        }
        if (!table.sample().stream().allMatch(Terms::isConstant)) {
            return null;
        }
        Ref key = new Ref(table.alias(), relation.keyColumn().name());
        Column split = relation.splitColumn();
        Ref bucket = split == null ? null : new Ref(table.alias(), split.name());
        Map<Term, Keys.Key> keys = new HashMap<>(Map.of(key, new Keys.Key(relation.keyspace(), split == null, bucket)));
        for (Column column : relation.columns()) {
            Family family = Family.of(schema, relation, column);
            if (family != null) {
                keys.put(new Ref(table.alias(), column.name()), new Keys.Key(family.asKeyspace(), column.notNull()));
            }
        }
        return new Placed<>(table, table.footprint(), new Keys(keys));
    }

    private @Nullable Placed<From> view(From.View view) {
        Placed<Block> placed = nested(view.definition(), Keys.NONE);
        return placed == null || placed.term().contains(Shared.class::isInstance) ? null : over(view, placed);
    }

    private @Nullable Placed<From> derived(From.Derived derived, Keys anchors) {
        Block query = (Block) derived.query();
        Placed<Block> placed = nested(query, anchors);
        if (placed != null) {
            return over(new From.Derived(derived.alias(), placed.term()), placed);
        }
        boolean share = isSmall(query) && Terms.isClosed(query) && Terms.canCross(query);
        return whole(share ? new From.Derived(derived.alias(), new Shared(query)) : null);
    }

    private static boolean isSmall(Block query) {
        return query instanceof Select select
                && (select.order().limit() != null || select.isAggregated() || !Terms.readsDistributed(select));
    }

    private static Placed<From> over(From.Leaf leaf, Placed<Block> query) {
        List<Ref> columns = leaf.alias().attributes().stream()
                .map(attribute -> new Ref(leaf.alias(), attribute.name()))
                .toList();
        return new Placed<>(leaf, query.footprint(), query.keys().renamed(Terms.firstOutputs(columns.size()), columns));
    }

    private @Nullable Placed<From> inner(From.Inner inner, Keys anchors, boolean once) {
        List<From> items = new ArrayList<>();
        List<Placed<From>> waiting = new ArrayList<>();
        Keys keys = Keys.NONE;
        for (From item : inner.items()) {
            Placed<From> placed = from(item, anchors.plus(keys), false);
            if (placed == null) {
                return null;
            }
            items.add(placed.term());
            waiting.add(placed);
            keys = keys.plus(placed.keys());
        }
        List<Placed<From>> spread = waiting.stream().filter(Placed::isSpread).toList();
        Keys settled = settle(waiting, anchors, inner.conditions());
        Footprint footprint = null;
        Placed<From> seed =
                waiting.stream().filter(Placed::isSpread).findFirst().orElse(null);
        if (seed != null) {
            waiting.remove(seed);
            footprint = seed.footprint();
            settle(waiting, settled.plus(seed.keys()), inner.conditions());
        }
        if (waiting.stream().anyMatch(Placed::isSpread)) {
            return null;
        }
        keys = keys.where(inner.conditions());
        Attempt attempt = new Attempt(this, anchors.plus(keys), once);
        From placed = new From.Inner(items, Terms.mapAll(inner.conditions(), attempt::placeCondition));
        if (seed != null && mayLeanOn(anchors, inner)) {
            keys = settle(new ArrayList<>(spread), seed.keys(), inner.conditions());
        }
        return attempt.failed() ? null : new Placed<>(placed, footprint, keys);
    }

    /**
     * Whether some of its items may be on a shard only because an anchor is. If other items are spread, the keys of
     * those say nothing of the shard that computes a row.
     */
    private static boolean mayLeanOn(Keys anchors, From from) {
        return !anchors.columns().isEmpty() && !Terms.isClosed(from);
    }

    /** Takes from the list each item whose rows are sure to be on the shard of the known keys, and adds its keys. */
    private static Keys settle(List<Placed<From>> waiting, Keys known, List<Term> conditions) {
        Keys settled = known.where(conditions);
        for (int i = 0; i < waiting.size(); i++) {
            Placed<From> item = waiting.get(i);
            if (item.isSpread() ? item.keys().isTiedTo(settled, conditions) : !refersToAny(item, waiting)) {
                settled = settled.plus(item.keys()).where(conditions);
                waiting.remove(i);
                i = -1;
            }
        }
        return settled;
    }

    private static boolean refersToAny(Placed<From> item, List<Placed<From>> others) {
        Set<Alias> free = item.keys().columns().isEmpty() ? Set.of() : Terms.free(item.term());
        return !free.isEmpty()
                && others.stream().anyMatch(other -> !Collections.disjoint(free, Terms.aliases(other.term())));
    }

    private @Nullable Placed<From> outer(From.Outer outer, Keys anchors) {
        Placed<From> left = from(outer.left(), anchors, false);
        Placed<From> right = left == null ? null : from(outer.right(), anchors.plus(left.keys()), false);
        if (left == null || right == null) {
            return null;
        }
        Keys matched = outer.full() ? left.keys() : anchors.plus(left.keys());
        if ((right.isSpread() && !right.keys().isTiedTo(matched, outer.conditions()))
                || (outer.full() && left.isSpread() != right.isSpread())) {
            return null;
        }
        Keys keys = (outer.full() ? left.keys().nullable() : left.keys())
                .plus(right.keys().nullable());
        Attempt attempt = new Attempt(this, anchors.plus(keys), false);
        From placed = new From.Outer(
                outer.full(),
                (From.Inner) left.term(),
                (From.Inner) right.term(),
                Terms.mapAll(outer.conditions(), attempt::placeCondition));
        if (left.isSpread()
                && mayLeanOn(anchors, outer)
                && !(right.isSpread() && right.keys().isTiedTo(left.keys(), outer.conditions()))) {
            keys = left.keys();
        }
        Footprint footprint = outer.full() ? union(left.footprint(), right.footprint()) : left.footprint();
        return attempt.failed() ? null : new Placed<>(placed, footprint, keys);
    }

    /** Places the expressions directly below a term. */
    @Nullable
    Term operands(Term term, Keys anchors) {
        Attempt attempt = new Attempt(this, anchors, false);
        Term placed = attempt.operands(term);
        return attempt.failed() ? null : placed;
    }
}
