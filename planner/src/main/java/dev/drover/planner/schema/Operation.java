package dev.drover.planner.schema;

/** What a statement does to a relation. */
public enum Operation {
    SELECT,
    INSERT,
    UPDATE,
    DELETE,
    TRUNCATE
}
