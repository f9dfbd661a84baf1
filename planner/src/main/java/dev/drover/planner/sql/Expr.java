package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A value expression. */
public sealed interface Expr extends Node {
    /** The name that PostgreSQL gives this expression as an output column without an alias. */
    default String columnName() {
        return ColumnNames.of(this);
    }

    /** The operands of this AND and of any AND among them; otherwise this expression alone. */
    default List<Expr> conjuncts() {
        if (!(this instanceof And and)) {
            return List.of(this);
        }
        List<Expr> all = new ArrayList<>();
        for (Expr operand : and.operands()) {
            all.addAll(operand.conjuncts());
        }
        return all;
    }

    /**
     * An ordinary constant. Its value is {@code source.literal(index)}, and differs between statements of one shape.
     * A minus sign is an {@link Operator} around it. See also {@link Parser#pinnedLiterals}.
     */
    record Literal(Span span, int index, LiteralKind kind) implements Expr {}

    record Null(Span span) implements Expr {}

    record Bool(Span span, boolean value) implements Expr {}

    /** {@code $1} has the number 1. */
    record Param(Span span, int number) implements Expr {}

    /** An output column's position, from 1, in a query's ORDER BY, GROUP BY or DISTINCT ON. Its literal is pinned. */
    record Ordinal(Span span, int position) implements Expr {}

    /** An argument that is a word and no column: the field of EXTRACT, the form of NORMALIZE. */
    record Word(Span span, String word) implements Expr {}

    /** {@code c}, {@code t.c} or {@code s.t.c}; it may also turn out to name a whole row. */
    record Column(Span span, List<String> names) implements Expr {
        public String name() {
            return names.getLast();
        }

        public List<String> qualifier() {
            return names.subList(0, names.size() - 1);
        }
    }

    /** {@code *} or {@code t.*}. */
    record Star(Span span, List<String> qualifier) implements Expr {}

    /** {@code (value).name}, or {@code (value).*} if the name is null. */
    record Field(Span span, Expr value, @Nullable String name) implements Expr {}

    /** {@code value[upper]} or the slice {@code value[lower:upper]}. */
    record Subscript(
            Span span,
            Expr value,
            boolean slice,
            @Nullable Expr lower,
            @Nullable Expr upper) implements Expr {}

    /** A prefix operator has no left side. {@code !=} is named {@code <>}. OPERATOR(s.+) gives a schema. */
    record Operator(
            Span span,
            @Nullable String schema,
            String name,
            @Nullable Expr left,
            Expr right) implements Expr {}

    record And(Span span, List<Expr> operands) implements Expr {}

    record Or(Span span, List<Expr> operands) implements Expr {}

    record Not(Span span, Expr value) implements Expr {}

    /** {@code value IS [NOT] test}, ISNULL and NOTNULL. */
    record Is(Span span, Expr value, boolean negated, Test test) implements Expr {
        public enum Test {
            NULL,
            TRUE,
            FALSE,
            UNKNOWN,
            DOCUMENT,
            NORMALIZED,
            JSON
        }
    }

    /** {@code left IS [NOT] DISTINCT FROM right}. */
    record DistinctFrom(Span span, Expr left, boolean negated, Expr right) implements Expr {}

    record Between(Span span, Expr value, boolean negated, boolean symmetric, Expr low, Expr high) implements Expr {}

    record Like(
            Span span,
            Expr value,
            boolean negated,
            Kind kind,
            Expr pattern,
            @Nullable Expr escape) implements Expr {
        public enum Kind {
            LIKE,
            ILIKE,
            SIMILAR
        }
    }

    record InList(Span span, Expr value, boolean negated, List<Expr> items) implements Expr {}

    record InQuery(Span span, Expr value, boolean negated, Query query) implements Expr {}

    /** {@code left operator ANY|ALL (array)}. LIKE is named {@code ~~} here, and so on. */
    record AnyArray(Span span, Expr left, @Nullable String schema, String operator, boolean all, Expr array)
            implements Expr {}

    /** {@code left operator ANY|ALL (query)}. */
    record AnyQuery(Span span, Expr left, @Nullable String schema, String operator, boolean all, Query query)
            implements Expr {}

    /** The span takes in the keyword and the parentheses; the query's own span doesn't. */
    record Subquery(Span span, Subquery.Kind kind, Query query) implements Expr {
        public enum Kind {
            SCALAR,
            EXISTS,
            ARRAY
        }
    }

    /** A cast. With {@code prefix} it is written {@code date '2024-01-31'}, where only a string may follow the type. */
    record Cast(Span span, Expr value, TypeName type, boolean prefix) implements Expr {}

    record Collate(Span span, Expr value, Name collation) implements Expr {}

    /**
     * A call of a function, an aggregate or a window function.
     *
     * @param star whether it is {@code f(*)}, which has no arguments
     * @param orderBy the ORDER BY among the arguments, or that of WITHIN GROUP
     */
    record Call(
            Span span,
            Name name,
            Syntax syntax,
            List<Expr> args,
            boolean star,
            boolean distinct,
            boolean variadic,
            List<Part.SortKey> orderBy,
            boolean withinGroup,
            @Nullable Expr filter,
            Part.@Nullable Window over)
            implements Expr {
        public enum Syntax {
            PLAIN,
            /** EXTRACT, TRIM, AT TIME ZONE and the like, under the name of the pg_catalog function behind them. */
            KEYWORDS,
            /** JSON_ARRAYAGG and JSON_OBJECTAGG, named json_agg and json_object_agg, whose results they only resemble. */
            JSON_AGGREGATE
        }
    }

    /** {@code name => value} among a call's arguments. */
    record NamedArg(Span span, String name, Expr value) implements Expr {}

    /**
     * What looks like a call but has no function behind it, by its keyword in lower case: coalesce, nullif, greatest,
     * least, grouping, merge_action, and the XML and SQL/JSON forms. json_array may have a {@link Subquery} of kind
     * ARRAY as its argument.
     */
    record Special(Span span, String keyword, List<Expr> args) implements Expr {}

    /** current_timestamp, localtime(3), current_user and the like, by keyword in lower case. */
    record ValueFunction(Span span, String keyword) implements Expr {}

    record Case(
            Span span,
            @Nullable Expr operand,
            List<Part.When> whens,
            @Nullable Expr otherwise) implements Expr {}

    /** {@code ARRAY[...]}, or a bare {@code [...]} inside one. */
    record Array(Span span, List<Expr> elements) implements Expr {}

    /** {@code (a, b)} or, if explicit, {@code ROW(a, b)}. In GROUP BY the first form is a list of keys. */
    record Row(Span span, List<Expr> fields, boolean explicit) implements Expr {}

    record Default(Span span) implements Expr {}

    /** The whole condition of {@code WHERE CURRENT OF cursor}. */
    record CurrentOf(Span span, String cursor) implements Expr {}

    /** Found only in GROUP BY. */
    record GroupingSet(Span span, GroupingSet.Kind kind, List<Expr> items) implements Expr {
        public enum Kind {
            EMPTY,
            ROLLUP,
            CUBE,
            SETS
        }
    }
}
