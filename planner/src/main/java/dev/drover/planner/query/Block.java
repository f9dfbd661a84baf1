package dev.drover.planner.query;

import dev.drover.planner.query.Term.Form;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A query. */
sealed interface Block extends Term {
    /** The values that give the output columns their names and, as far as they are known, their types. */
    List<Target> outputs();

    default List<Term> values() {
        return outputs().stream().map(Target::value).toList();
    }

    /**
     * An output column.
     *
     * @param name null for a star over columns that only PostgreSQL knows
     */
    record Target(Term value, @Nullable String name) {}

    /**
     * One key of ORDER BY.
     *
     * @param direction what follows the value, such as {@code DESC NULLS LAST}
     */
    record SortKey(Term value, String direction) {}

    /** ORDER BY, LIMIT and OFFSET. */
    record Order(
            List<SortKey> keys,
            @Nullable Term limit,
            boolean withTies,
            @Nullable Term offset) {
        static final Order NONE = new Order(List.of(), null, false, null);

        boolean dropsRows() {
            return limit != null || offset != null;
        }

        Order unlimited() {
            return new Order(keys, null, false, null);
        }

        List<Term> values() {
            return keys.stream().map(SortKey::value).toList();
        }

        /** The limit that takes in the rows that OFFSET skips; null if there is none, or none that shards can apply. */
        @Nullable
        Term bound() {
            if (limit == null || !Terms.isConstant(limit) || (offset != null && !Terms.isConstant(offset))) {
                return null;
            }
            // A null limit makes the sum null, which LEAST ignores.
            return offset == null
                    ? limit
                    : Form.of(
                            "LEAST(CAST(? AS bigint) + CAST(GREATEST(CAST(? AS bigint), 0) AS numeric), "
                                    + Long.MAX_VALUE + ")",
                            limit,
                            offset);
        }

        Order mapKeys(UnaryOperator<Term> change) {
            List<SortKey> changed = new ArrayList<>();
            for (SortKey key : keys) {
                changed.add(new SortKey(change.apply(key.value), key.direction));
            }
            return new Order(changed, limit, withTies, offset);
        }

        Order map(UnaryOperator<Term> change) {
            return new Order(
                    mapKeys(change).keys,
                    limit == null ? null : change.apply(limit),
                    withTies,
                    offset == null ? null : change.apply(offset));
        }
    }

    /**
     * DISTINCT, if it is present.
     *
     * @param on the keys of DISTINCT ON
     */
    record Distinct(boolean present, List<Term> on) {
        static final Distinct NONE = new Distinct(false, List.of());
        static final Distinct ROWS = new Distinct(true, List.of());
    }

    /** GROUP BY and HAVING. */
    record Grouping(List<Term> keys, boolean distinct, List<Term> having) {
        static final Grouping NONE = new Grouping(List.of(), false, List.of());

        static Grouping by(List<Term> keys) {
            return new Grouping(keys, false, List.of());
        }

        boolean hasSets() {
            return keys.stream().anyMatch(key -> key.is(Kind.GROUPING_SET));
        }
    }

    /** FOR UPDATE or its like, on these items of FROM. */
    record Lock(Part.Locking.Strength strength, List<Alias> of, Part.Locking.Wait waiting) {}

    /**
     * A SELECT.
     *
     * @param from with the conditions of WHERE
     */
    record Select(
            Distinct distinct,
            List<Target> outputs,
            From.Inner from,
            Grouping grouping,
            List<Term> windows,
            Order order,
            List<Lock> locks)
            implements Block {
        /** Selects the values as c1, c2 and so on. */
        static Select of(List<? extends Term> values, From from) {
            return new Select(
                            Distinct.NONE,
                            List.of(),
                            From.Inner.of(from),
                            Grouping.NONE,
                            List.of(),
                            Order.NONE,
                            List.of())
                    .withValues(values);
        }

        Select withValues(List<? extends Term> values) {
            List<Target> targets = new ArrayList<>();
            for (Term value : values) {
                targets.add(new Target(value, "c" + (targets.size() + 1)));
            }
            return withOutputs(targets);
        }

        Select withOutputs(List<Target> changed) {
            return new Select(distinct, changed, from, grouping, windows, order, locks);
        }

        Select withDistinct(Distinct changed) {
            return new Select(changed, outputs, from, grouping, windows, order, locks);
        }

        Select withFrom(From changed) {
            return new Select(distinct, outputs, From.Inner.of(changed), grouping, windows, order, locks);
        }

        Select withGrouping(Grouping changed) {
            return new Select(distinct, outputs, from, changed, windows, order, locks);
        }

        Select withOrder(Order changed) {
            return new Select(distinct, outputs, from, grouping, windows, changed, locks);
        }

        Select withLocks(List<Lock> changed) {
            return new Select(distinct, outputs, from, grouping, windows, order, changed);
        }

        Select where(List<Term> conditions) {
            return withFrom(From.Inner.of(List.of(from), conditions));
        }

        /** The expression that a key of ORDER BY, GROUP BY or DISTINCT ON stands for. */
        Term resolve(Term key) {
            return key instanceof Output output && output.index() < outputs.size()
                    ? outputs.get(output.index()).value()
                    : key;
        }

        /** Its ORDER BY and LIMIT, for a query that selects the values. Sort keys that they lack are added to them. */
        Order orderAmong(List<Term> values) {
            return order.mapKeys(key -> new Output(Terms.placeIn(values, resolve(key))));
        }

        /** The keys of any grouping set, each once, without constants. */
        List<Term> allGroupKeys() {
            List<Term> found = new ArrayList<>();
            grouping.keys.forEach(key -> addGroupKeys(key, found));
            return found;
        }

        private void addGroupKeys(Term key, List<Term> found) {
            if (key instanceof Form set && set.kind() == Kind.GROUPING_SET) {
                set.operands().forEach(operand -> addGroupKeys(operand, found));
            } else if (!Terms.isConstant(resolve(key))) {
                Terms.placeIn(found, resolve(key));
            }
        }

        /** The keys that every grouping set has. */
        List<Term> commonGroupKeys() {
            return grouping.keys.stream()
                    .filter(key -> !key.is(Kind.GROUPING_SET))
                    .map(this::resolve)
                    .toList();
        }

        /** The terms of this query's expressions that pass the test, outside FROM, WHERE and subqueries. */
        List<Term> find(Predicate<Term> test) {
            List<Term> found = new ArrayList<>();
            List<Term> clauses = new ArrayList<>();
            addClauses(clauses);
            clauses.forEach(term -> Terms.collectOwn(term, test, found));
            return found;
        }

        boolean isAggregated() {
            return !grouping.keys.isEmpty()
                    || !grouping.having.isEmpty()
                    || !find(Terms::isAggregate).isEmpty();
        }

        /**
         * Whether ORDER BY plainly fits DISTINCT. If not, they spell one expression in two ways, which must not become
         * two columns of an input.
         */
        boolean sortsAsItDeduplicates() {
            List<Term> sorted = Terms.mapAll(order.values(), this::resolve);
            if (distinct.on.isEmpty()) {
                return !distinct.present || values().containsAll(sorted);
            }
            List<Term> on = Terms.mapAll(distinct.on, this::resolve);
            List<Term> leading = sorted.stream().takeWhile(on::contains).toList();
            return leading.size() == sorted.size() || leading.containsAll(on);
        }

        boolean hasWindows() {
            return !find(term -> term.is(Kind.WINDOW_CALL)).isEmpty();
        }

        boolean returnsSets() {
            return !find(term -> term.has(Trait.RETURNS_SET)).isEmpty();
        }

        /** Whether each row of FROM gives one output row, DISTINCT and LIMIT aside. */
        boolean isRowByRow() {
            return !isOpaque() && !isAggregated() && !hasWindows() && !returnsSets();
        }

        /** Whether an output's value can be written in place of its column. There a COLLATE would override others. */
        boolean canStandForColumn(Term value) {
            return Terms.runsAnywhere(value)
                    && Terms.filters(value, Terms.aliases(from))
                    && !value.contains(part -> part.is(Kind.COLLATE) || Terms.isRecord(part))
                    && Terms.mayBeCopied(value);
        }

        /** Whether its output columns or its aggregates can't be listed, so that only its FROM can be planned. */
        boolean isOpaque() {
            return outputs.stream().anyMatch(target -> target.name == null)
                    || contains(term -> term.is(Kind.OUTER_AGGREGATE));
        }

        /** Changes the expressions of every clause but FROM and WHERE. */
        Select mapClauses(UnaryOperator<Term> change) {
            List<Target> targets = new ArrayList<>();
            for (Target target : outputs) {
                targets.add(new Target(change.apply(target.value), target.name));
            }
            return new Select(
                    new Distinct(distinct.present, Terms.mapAll(distinct.on, change)),
                    targets,
                    from,
                    new Grouping(
                            Terms.mapAll(grouping.keys, change),
                            grouping.distinct,
                            Terms.mapAll(grouping.having, change)),
                    Terms.mapAll(windows, change),
                    order.map(change),
                    locks);
        }

        @Override
        public List<Term> children() {
            List<Term> children = new ArrayList<>();
            children.add(from);
            addClauses(children);
            return children;
        }

        private void addClauses(List<Term> terms) {
            outputs.forEach(target -> terms.add(target.value));
            terms.addAll(distinct.on);
            terms.addAll(grouping.keys);
            terms.addAll(grouping.having);
            terms.addAll(windows);
            order.keys.forEach(key -> terms.add(key.value));
            if (order.limit != null) {
                terms.add(order.limit);
            }
            if (order.offset != null) {
                terms.add(order.offset);
            }
        }

        @Override
        public Select map(UnaryOperator<Term> change) {
            return withFrom((From) change.apply(from)).mapClauses(change);
        }
    }

    record SetOperation(Query.SetOperation.Kind kind, boolean all, List<Block> operands, Order order) implements Block {
        /** A column's type is known only if every operand has the same. */
        @Override
        public List<Target> outputs() {
            List<Target> outputs = new ArrayList<>(operands.getFirst().outputs());
            for (Block operand : operands.subList(1, operands.size())) {
                List<Target> others = operand.outputs();
                for (int i = 0; i < Math.min(outputs.size(), others.size()); i++) {
                    Target first = outputs.get(i);
                    if (!Terms.haveSameType(first.value, others.get(i).value)) {
                        outputs.set(i, new Target(Terms.firstOf(first.value, others.get(i).value), first.name));
                    }
                }
            }
            return outputs;
        }

        boolean isUnionAll() {
            return all && kind == Query.SetOperation.Kind.UNION;
        }

        @Override
        public SetOperation map(UnaryOperator<Term> change) {
            List<Block> changed = new ArrayList<>();
            for (Block operand : operands) {
                changed.add((Block) change.apply(operand));
            }
            return new SetOperation(kind, all, changed, order.map(change));
        }
    }

    /**
     * A VALUES list.
     *
     * @param rows each with its parentheses
     */
    record Values(List<Term> rows, Order order) implements Block {
        @Override
        public List<Target> outputs() {
            List<Target> outputs = new ArrayList<>();
            for (Term value : ((Form) rows.getFirst()).operands()) {
                outputs.add(new Target(Form.of("(?)", value).with(Trait.POLYMORPHIC), "column" + (outputs.size() + 1)));
            }
            return outputs;
        }

        @Override
        public Values map(UnaryOperator<Term> change) {
            return new Values(Terms.mapAll(rows, change), order.map(change));
        }
    }

    /**
     * The CTEs that can't simply be put in place of their one use.
     *
     * @param definitions for each name, the text that follows it
     */
    record With(boolean recursive, List<Alias> names, List<Term> definitions, Block body) implements Block {
        @Override
        public List<Target> outputs() {
            return body.outputs();
        }

        @Override
        public With map(UnaryOperator<Term> change) {
            return new With(recursive, names, Terms.mapAll(definitions, change), (Block) change.apply(body));
        }
    }
}
