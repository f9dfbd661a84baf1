package dev.drover.planner.schema;

import java.util.List;

/** A foreign key, held by the table that refers. */
public record ForeignKey(
        String name,
        List<String> columns,
        QualifiedName referenced,
        List<String> referencedColumns,
        Action onUpdate,
        Action onDelete) {

    public enum Action {
        NO_ACTION,
        RESTRICT,
        CASCADE,
        SET_NULL,
        SET_DEFAULT;

        /** Whether it changes the rows that refer. */
        public boolean writes() {
            return this != NO_ACTION && this != RESTRICT;
        }
    }
}
