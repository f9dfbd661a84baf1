package dev.drover.planner.query;

import dev.drover.planner.query.Block.Select;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.schema.Relation;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What a SELECT reads. */
sealed interface From extends Term {
    /** An item that has a name. */
    sealed interface Leaf extends From {
        Alias alias();
    }

    /**
     * A table, or whatever else only PostgreSQL can read.
     *
     * @param relation null if the schema lacks it, as it does a temporary table
     * @param name with its ONLY
     * @param sample its TABLESAMPLE clause, if any
     * @param footprint for a distributed table, the slots whose rows can matter
     */
    record Table(
            Alias alias,
            @Nullable Relation relation,
            String name,
            List<Term> sample,
            @Nullable Footprint footprint) implements Leaf {
        /** Whether any shard gives the same rows. The copies of a reference table differ in their system columns. */
        boolean isEverywhere() {
            return relation != null && relation.isReference() && sample.isEmpty() && !alias.usesSystemColumns();
        }

        @Override
        public Table map(UnaryOperator<Term> change) {
            return new Table(alias, relation, name, Terms.mapAll(sample, change), footprint);
        }
    }

    /** A view, which is read by its name for as long as it can be: PostgreSQL then applies its owner's rights. */
    record View(Alias alias, Relation relation, Block definition) implements Leaf {
        @Override
        public View map(UnaryOperator<Term> change) {
            return new View(alias, relation, (Block) change.apply(definition));
        }
    }

    /**
     * A subquery.
     *
     * @param query a {@link Block} or a {@link Shared}
     */
    record Derived(Alias alias, Term query) implements Leaf {
        @Override
        public Derived map(UnaryOperator<Term> change) {
            return new Derived(alias, change.apply(query));
        }
    }

    /** Functions, XMLTABLE or JSON_TABLE, with the alias that the statement gives them. */
    record Functions(Alias alias, Term text) implements Leaf {
        @Override
        public Functions map(UnaryOperator<Term> change) {
            return new Functions(alias, change.apply(text));
        }
    }

    /**
     * A use of a CTE that stays in WITH.
     *
     * @param columnList without the columns of SEARCH and CYCLE, which no alias may rename
     */
    record CteUse(Alias alias, Alias cte, String columnList) implements Leaf {}

    /**
     * The rows of an earlier step.
     *
     * @param step null if the step that reads it doesn't compute it
     * @param small whether there is reason to think that it can be sent to every shard
     */
    record Input(Alias alias, int id, @Nullable Step step, List<Integer> lookupColumns, boolean small) implements Leaf {
        Select selectAll() {
            return Select.of(alias.columns(), this);
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Input that && id == that.id;
        }

        @Override
        public int hashCode() {
            return id;
        }
    }

    /** Items that one step can join and filter by itself, and that are about to become an input. */
    record Unit(Inner items, boolean nullable) implements From {}

    /** The rows of the items' product that meet every condition. An item may refer to those before it. */
    record Inner(List<From> items, List<Term> conditions) implements From {
        static final Inner EMPTY = new Inner(List.of(), List.of());

        /** Merges the items that are themselves inner joins. */
        static Inner of(List<? extends From> items, List<Term> conditions) {
            List<From> flat = new ArrayList<>();
            List<Term> all = new ArrayList<>();
            for (From item : items) {
                if (item instanceof Inner inner) {
                    flat.addAll(inner.items);
                    all.addAll(inner.conditions);
                } else {
                    flat.add(item);
                }
            }
            all.addAll(conditions);
            return new Inner(flat, all);
        }

        static Inner of(From item) {
            return of(List.of(item), List.of());
        }

        @Override
        public List<Term> children() {
            List<Term> children = new ArrayList<>(items);
            children.addAll(conditions);
            return children;
        }

        @Override
        public Inner map(UnaryOperator<Term> change) {
            List<From> changed = new ArrayList<>();
            for (From item : items) {
                changed.add((From) change.apply(item));
            }
            return of(changed, Terms.mapAll(conditions, change));
        }
    }

    /** A LEFT or FULL join. A RIGHT join is a LEFT join with its sides swapped. */
    record Outer(boolean full, Inner left, Inner right, List<Term> conditions) implements From {
        @Override
        public Outer map(UnaryOperator<Term> change) {
            return new Outer(
                    full, (Inner) change.apply(left), (Inner) change.apply(right), Terms.mapAll(conditions, change));
        }
    }
}
