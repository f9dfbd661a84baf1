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

    /** Of a long name, the twin's keeps only the start. */
    public boolean isTwinOf(ForeignKey original) {
        return name.equals(original.name + "_drover")
                || (name.matches("(?s).+_[0-9a-f]{8}_drover")
                        && original.name.startsWith(name.substring(0, name.length() - "_12345678_drover".length()))
                        && referenced.equals(original.referenced)
                        && columns.subList(1, columns.size()).equals(original.columns));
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
