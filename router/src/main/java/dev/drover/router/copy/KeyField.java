package dev.drover.router.copy;

import dev.drover.planner.placement.KeyReader;

/**
 * Where a COPY's rows have their key.
 *
 * @param index the key's place among a row's fields, or -1 if the COPY leaves the column out
 */
record KeyField(String column, int index, KeyReader reader) {
    boolean isOmitted() {
        return index < 0;
    }
}
