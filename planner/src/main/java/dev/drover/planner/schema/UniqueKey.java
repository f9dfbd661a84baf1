package dev.drover.planner.schema;

import java.util.List;

/**
 * A primary key, unique constraint or unique index.
 *
 * @param columns the plain columns among its key columns
 * @param partialOrExpression whether it has a predicate or an expression, so that the columns alone aren't unique
 */
public record UniqueKey(
        String name, List<String> columns, boolean primary, boolean partialOrExpression, boolean deferrable) {}
