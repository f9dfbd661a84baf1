package dev.drover.planner.resolve;

import dev.drover.planner.sql.FromItem;
import org.jspecify.annotations.Nullable;

/** What a column reference means. */
public sealed interface Binding {
    Binding UNKNOWN = new Unknown();
    Binding NOT_FOUND = new NotFound(null);

    /**
     * A column of a range.
     *
     * @param index the place in {@link Range#columns()}
     */
    record Field(Range range, int index) implements Binding {}

    /** A column of USING or NATURAL: the left one, the right one in a RIGHT JOIN, or their COALESCE in a FULL JOIN. */
    record Merged(FromItem.Join.Kind kind, String name, Binding left, Binding right) implements Binding {}

    record WholeRow(Range range) implements Binding {}

    /** ctid, xmin, tableoid and the like. */
    record SystemColumn(Range range, String name) implements Binding {}

    /** A name in ORDER BY, GROUP BY or DISTINCT ON that means an output column, counted from 0. */
    record OutputColumn(int index) implements Binding {}

    /** No column: it is ambiguous, or a range with unknown columns may have it. */
    record Unknown() implements Binding {}

    /**
     * Certainly no column: a variable of the function around it, {@code row.function}, or a mistake.
     *
     * @param row the range that its qualifier names
     */
    record NotFound(@Nullable Range row) implements Binding {}
}
