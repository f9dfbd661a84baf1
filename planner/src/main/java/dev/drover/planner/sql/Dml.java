package dev.drover.planner.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** INSERT, UPDATE, DELETE and MERGE. */
public sealed interface Dml extends Statement {
    Part.@Nullable With with();

    FromItem.Table table();

    Returning returning();

    /** RETURNING, present or not, with the names by which it knows the old and the new row. */
    record Returning(Clause<Part.Target> targets, String oldName, String newName) {}

    enum Overriding {
        NONE,
        SYSTEM_VALUE,
        USER_VALUE
    }

    /**
     * An INSERT.
     *
     * @param columns its span takes in the parentheses, its content doesn't
     * @param source null for DEFAULT VALUES
     * @param sourceSpan the query with any parentheses around it, or the words DEFAULT VALUES
     */
    record Insert(
            Span span,
            Part.@Nullable With with,
            FromItem.Table table,
            Clause<Part.ColumnTarget> columns,
            Overriding overriding,
            @Nullable Query source,
            Span sourceSpan,
            Part.@Nullable OnConflict onConflict,
            Returning returning)
            implements Dml {}

    record Update(
            Span span,
            Part.@Nullable With with,
            FromItem.Table table,
            List<Part.Assignment> assignments,
            Clause<FromItem> from,
            Clause<Expr> where,
            Returning returning)
            implements Dml {}

    record Delete(
            Span span,
            Part.@Nullable With with,
            FromItem.Table table,
            Clause<FromItem> using,
            Clause<Expr> where,
            Returning returning)
            implements Dml {}

    record Merge(
            Span span,
            Part.@Nullable With with,
            FromItem.Table table,
            FromItem source,
            Expr on,
            List<Part.MergeWhen> whens,
            Returning returning)
            implements Dml {}
}
