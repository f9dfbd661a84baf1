package dev.drover.planner.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The pieces of statements that are neither expressions nor things to select from. */
public sealed interface Part extends Node {
    /** An item of a select list or of RETURNING. */
    record Target(Span span, Expr value, @Nullable String alias) implements Part {
        /** The output column's name, unless the value is a star. */
        public String name() {
            return alias != null ? alias : value.columnName();
        }
    }

    /** A key of ORDER BY. {@code using} is the operator of {@code USING <}, without its schema. */
    record SortKey(
            Span span,
            Expr value,
            boolean descending,
            @Nullable String using,
            Nulls nulls) implements Part {
        public enum Nulls {
            DEFAULT,
            FIRST,
            LAST
        }
    }

    /**
     * What follows OVER, or an entry of the WINDOW clause.
     *
     * @param name the name that a WINDOW clause gives it
     * @param base the window that it refers to or extends
     * @param frameOffsets the expressions before PRECEDING and FOLLOWING
     */
    record Window(
            Span span,
            @Nullable String name,
            @Nullable String base,
            List<Expr> partitionBy,
            List<SortKey> orderBy,
            @Nullable Span frame,
            List<Expr> frameOffsets)
            implements Part {}

    record When(Span span, Expr condition, Expr result) implements Part {}

    record With(Span span, boolean recursive, List<Cte> ctes) implements Part {}

    /**
     * One query of a WITH.
     *
     * @param materialized null if the statement doesn't say
     * @param statement a {@link Query} or a {@link Dml}
     * @param addedColumns the columns that SEARCH and CYCLE add
     */
    record Cte(
            Span span,
            String name,
            List<String> columns,
            @Nullable Boolean materialized,
            Statement statement,
            List<String> addedColumns)
            implements Part {}

    /** One FOR UPDATE or its like; {@code of} is empty if it locks every table. */
    record Locking(Span span, Strength strength, List<Name> of, Wait waiting) implements Part {
        public enum Strength {
            KEY_SHARE,
            SHARE,
            NO_KEY_UPDATE,
            UPDATE
        }

        public enum Wait {
            BLOCK,
            NOWAIT,
            SKIP_LOCKED
        }
    }

    /** A row of VALUES, with its parentheses. */
    record ValuesRow(Span span, List<Expr> values) implements Part {}

    /** A column that is written; {@code partial} if only a field or an element of it is. */
    record ColumnTarget(Span span, String name, boolean partial, List<Expr> subscripts) implements Part {}

    /** {@code a = value} or, if {@code multiple}, {@code (a, b) = value} with a row or a subquery as the value. */
    record Assignment(Span span, List<ColumnTarget> columns, boolean multiple, Expr value) implements Part {}

    /**
     * The ON CONFLICT of an INSERT.
     *
     * @param keys the columns and expressions that name the index
     * @param assignments empty for DO NOTHING
     */
    record OnConflict(
            Span span,
            List<Expr> keys,
            @Nullable Expr indexPredicate,
            @Nullable String constraint,
            List<Assignment> assignments,
            Clause<Expr> where)
            implements Part {}

    /** A WHEN of MERGE. An UPDATE has assignments; an INSERT has columns and, unless DEFAULT VALUES, values. */
    record MergeWhen(
            Span span,
            Match match,
            @Nullable Expr condition,
            Action action,
            List<Assignment> assignments,
            Clause<ColumnTarget> columns,
            Dml.Overriding overriding,
            @Nullable ValuesRow values)
            implements Part {
        public enum Match {
            MATCHED,
            NOT_MATCHED_BY_SOURCE,
            NOT_MATCHED_BY_TARGET
        }

        public enum Action {
            INSERT,
            UPDATE,
            DELETE,
            NOTHING
        }
    }
}
