package dev.drover.planner.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Something to select from, or the table that a statement writes. A span takes in the alias. */
public sealed interface FromItem extends Node {
    @Nullable
    Alias alias();

    /** {@code AS name (columns)}; the span takes in AS. */
    record Alias(Span span, String name, List<String> columns) {}

    /**
     * A table, a view or a CTE.
     *
     * @param relation the name with its ONLY or {@code *}, without the alias
     */
    record Table(
            Span span,
            Span relation,
            Name name,
            boolean only,
            @Nullable Alias alias,
            @Nullable Sample sample) implements FromItem {
        /** The name by which the rest of the statement refers to it. */
        public String visibleName() {
            return alias != null ? alias.name() : name.name();
        }
    }

    /** TABLESAMPLE. */
    record Sample(
            Span span,
            Name method,
            List<Expr> args,
            @Nullable Expr seed) {}

    record Subquery(
            Span span,
            boolean lateral,
            Query query,
            @Nullable Alias alias) implements FromItem {}

    /**
     * One function, or those of ROWS FROM.
     *
     * @param definedColumns the names in column definition lists that belong to no alias
     */
    record Functions(
            Span span,
            boolean lateral,
            List<Expr> calls,
            boolean ordinality,
            List<String> definedColumns,
            @Nullable Alias alias)
            implements FromItem {}

    /** {@code xmltable} or {@code json_table}, with every expression in it and the columns that it yields. */
    record TableFunction(
            Span span,
            boolean lateral,
            String keyword,
            List<Expr> args,
            List<String> columns,
            @Nullable Alias alias) implements FromItem {}

    record Join(
            Span span,
            Kind kind,
            boolean natural,
            FromItem left,
            FromItem right,
            @Nullable Expr on,
            List<String> using,
            @Nullable String usingAlias,
            @Nullable Alias alias)
            implements FromItem {
        public enum Kind {
            INNER,
            LEFT,
            RIGHT,
            FULL,
            CROSS
        }
    }
}
