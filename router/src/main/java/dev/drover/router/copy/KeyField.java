package dev.drover.router.copy;

import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.schema.Column;

/**
 * Where a COPY's rows have their key, or the value of their split column.
 *
 * @param index the place among a row's fields, or -1 if the COPY leaves the column out
 */
record KeyField(Column column, int index, KeyReader reader, boolean forcesNull, boolean forcesNotNull) {
    KeyField(Column column, int index, CopyOptions options) {
        this(
                column,
                index,
                column.storedReader(),
                options.forces("force_null", column.name()),
                options.forces("force_not_null", column.name()));
    }

    boolean isOmitted() {
        return index < 0;
    }
}
