package dev.drover.planner.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * SELECT, VALUES, TABLE or a set operation, with the clauses that all of them take. As in PostgreSQL, clauses after
 * a query in parentheses belong to that query: {@code (SELECT a FROM t LIMIT 1) ORDER BY b} is one node.
 *
 * @param limit LIMIT or FETCH FIRST. {@code LIMIT ALL} has an {@link Expr.Null}; {@code FETCH FIRST ROW ONLY} is
 *     present without an item, and means one row
 */
public record Query(
        Span span,
        Part.@Nullable With with,
        Body body,
        Clause<Part.SortKey> orderBy,
        Clause<Expr> limit,
        boolean withTies,
        Clause<Expr> offset,
        Clause<Part.Locking> locking)
        implements Statement {

    public sealed interface Body extends Node {}

    /**
     * A SELECT up to its WINDOW clause.
     *
     * @param distinct present for DISTINCT, with items for DISTINCT ON
     * @param targets the select list, which has no keyword and may be empty
     */
    public record Select(
            Span span,
            Clause<Expr> distinct,
            Clause<Part.Target> targets,
            @Nullable Into into,
            Clause<FromItem> from,
            Clause<Expr> where,
            Clause<Expr> groupBy,
            boolean groupByDistinct,
            Clause<Expr> having,
            Clause<Part.Window> windows)
            implements Body {}

    /** The new table of SELECT INTO. */
    public record Into(Span span, Name table, boolean temporary) {}

    public record Values(Span span, List<Part.ValuesRow> rows) implements Body {}

    /** {@code TABLE t}. */
    public record Table(Span span, FromItem.Table table) implements Body {}

    /** Two or more operands under one operator, taken from the left. */
    public record SetOperation(Span span, Kind kind, boolean all, List<Query> operands) implements Body {
        public enum Kind {
            UNION,
            INTERSECT,
            EXCEPT
        }
    }

    /** The INTO that makes this query create a table. */
    public @Nullable Into into() {
        return switch (body) {
            case Select select -> select.into();
            case SetOperation operation -> operation.operands().getFirst().into();
            case Values values -> null;
            case Table table -> null;
        };
    }
}
