package dev.drover.planner.schema;

import java.util.List;

/** A foreign key, held by the table that refers. */
public record ForeignKey(
        String name,
        List<String> columns,
        QualifiedName referenced,
        List<String> referencedColumns,
        Action onUpdate,
        Action onDelete,
        boolean validated) {

    /** Whether Drover has added it, with the shard keys first, beside a foreign key that lacks them. */
    public boolean isTwin() {
        return name.endsWith("_drover");
    }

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
