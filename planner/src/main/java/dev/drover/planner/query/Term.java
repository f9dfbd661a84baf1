package dev.drover.planner.query;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * A piece of a query with every name resolved. A column names its {@link Alias}, which is unique in the statement, so
 * a piece can move to another place or another step without changing its meaning.
 */
sealed interface Term
        permits Block,
                From,
                Term.Text,
                Term.Literal,
                Term.Ref,
                Term.Loose,
                Term.Output,
                Term.Form,
                Term.Aggregate,
                Term.Shared,
                Term.TypeOf {
    /** A copy with each term directly below replaced. */
    default Term map(UnaryOperator<Term> change) {
        return this;
    }

    /** The terms that {@link #map} visits. The commonest kinds list them, which is far cheaper than a copy. */
    default List<Term> children() {
        if (this instanceof Text || this instanceof Ref || this instanceof Literal) {
            return List.of();
        }
        List<Term> children = new ArrayList<>();
        map(child -> {
            children.add(child);
            return child;
        });
        return children;
    }

    /** Whether this term or any below it, in subqueries too, passes the test. */
    default boolean contains(Predicate<Term> test) {
        if (test.test(this)) {
            return true;
        }
        for (Term child : children()) {
            if (child.contains(test)) {
                return true;
            }
        }
        return false;
    }

    default boolean is(Kind kind) {
        return this instanceof Form form && form.kind() == kind;
    }

    default boolean has(Trait trait) {
        return this instanceof Form form && form.traits().contains(trait);
    }

    record Text(String sql) implements Term {}

    /** One of the client's literals, whose value differs between statements of one shape. */
    record Literal(int index) implements Term {}

    /** A column, or the whole row if the name is empty. */
    record Ref(Alias alias, String column) implements Term {
        boolean isWholeRow() {
            return column.isEmpty();
        }

        /** A table has another OID on each shard, so {@code tableoid} stands here for the table's name as text. */
        boolean isTableName() {
            return column.equals("tableoid") && alias.isSystemColumn(column);
        }

        Alias.Attribute attribute() {
            return alias.attribute(column);
        }
    }

    /** A column or a star, as written, of one of these aliases, whose columns only PostgreSQL knows. */
    record Loose(String sql, List<Alias> candidates) implements Term {}

    /** An output column, from 0, as a key of ORDER BY, GROUP BY or DISTINCT ON. */
    record Output(int index) implements Term {}

    /** Any other expression: its text, with a term in place of each operand. */
    record Form(Kind kind, Set<Trait> traits, List<Term> parts) implements Term {
        /** SQL with an operand in place of each question mark. */
        static Form of(String sql, Term... operands) {
            return of(Kind.OTHER, sql, operands);
        }

        static Form of(Kind kind, String sql, Term... operands) {
            String[] pieces = sql.split("\\?", -1);
            List<Term> parts = new ArrayList<>(List.of(new Text(pieces[0])));
            for (int i = 0; i < operands.length; i++) {
                parts.add(operands[i]);
                parts.add(new Text(pieces[i + 1]));
            }
            return new Form(kind, Set.of(), parts);
        }

        static Form joined(Kind kind, String open, List<? extends Term> operands, String close) {
            List<Term> parts = new ArrayList<>(List.of(new Text(open)));
            for (Term operand : operands) {
                if (parts.size() > 1) {
                    parts.add(new Text(", "));
                }
                parts.add(operand);
            }
            parts.add(new Text(close));
            return new Form(kind, Set.of(), parts);
        }

        static Form cast(Term value, String type) {
            return joined(Kind.OTHER, "CAST(", List.of(value), " AS " + type + ")");
        }

        Form with(Trait trait) {
            Set<Trait> more = EnumSet.of(trait);
            more.addAll(traits);
            return new Form(kind, more, parts);
        }

        List<Term> operands() {
            return parts.stream().filter(part -> !(part instanceof Text)).toList();
        }

        @Override
        public List<Term> children() {
            return parts;
        }

        @Override
        public Form map(UnaryOperator<Term> change) {
            List<Term> changed = Terms.mapAll(parts, change);
            // The constants of a long list would otherwise fill the heap with a copy for each rewrite.
            boolean isSameConstant = (kind == Kind.CONSTANT || kind == Kind.UNTYPED) && changed.equals(parts);
            return isSameConstant ? this : new Form(kind, traits, changed);
        }
    }

    /** A plain call of a built-in aggregate of its own query. {@code count(*)} has no arguments. */
    record Aggregate(String name, boolean distinct, List<Term> args, List<Term> filter) implements Term {
        static Aggregate of(String name, Term arg) {
            return new Aggregate(name, false, List.of(arg), List.of());
        }

        @Override
        public Aggregate map(UnaryOperator<Term> change) {
            return new Aggregate(name, distinct, Terms.mapAll(args, change), Terms.mapAll(filter, change));
        }
    }

    /** An uncorrelated subquery that is to be computed first, and sent to the shards. */
    record Shared(Block query) implements Term {}

    /** The name of the type of an input's column, counted from 0. */
    record TypeOf(int input, int column) implements Term {}

    /** The forms of expression that planning tells apart. */
    enum Kind {
        OTHER,
        /** A number, a boolean or a parameter. */
        CONSTANT,
        /** NULL or a string, whose type comes from where it stands. */
        UNTYPED,
        /** The {@code =} of two operands. */
        EQUALS,
        /** {@code value IN (list)} or {@code value = ANY (array)}. */
        IN_LIST,
        /** A sum, difference or product. */
        ARITHMETIC,
        /** {@code value COLLATE name}. */
        COLLATE,
        OR,
        /** A column of USING, in a join that isn't FULL, whose sides may or may not be of one type. */
        MERGED,
        ROW,
        /** {@code value IN (query)} or {@code value = ANY (query)}. */
        IN_QUERY,
        NOT_IN_QUERY,
        EXISTS,
        SCALAR_QUERY,
        /** A call of an aggregate of its own query that is no {@link Aggregate}. */
        AGGREGATE,
        /** A call, in a subquery, of an aggregate that belongs to a query around it. */
        OUTER_AGGREGATE,
        /** A call of GROUPING. */
        GROUPING,
        /** ROLLUP, CUBE, GROUPING SETS, or a list of keys in parentheses. */
        GROUPING_SET,
        WINDOW_CALL,
        /** A window that extends no other. */
        WINDOW,
        /** Wraps each expression of PARTITION BY. */
        PARTITION_KEY
    }

    enum Trait {
        /** Each evaluation may give another value. */
        VOLATILE,
        /** Only the home shard may evaluate it. */
        HOME_ONLY,
        /** Runs users' code, which may read tables. */
        READS_TABLES,
        RETURNS_SET,
        /** Its value is the time when the transaction or statement began, which differs a little between shards. */
        CLOCK,
        /** Its value is an anonymous record or of another type that can't be an input's column. */
        RECORD,
        /** Its value is a record if an operand's is. */
        POLYMORPHIC
    }
}
