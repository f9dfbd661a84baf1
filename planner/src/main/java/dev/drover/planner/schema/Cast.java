package dev.drover.planner.schema;

/**
 * A cast that isn't built in, and whose function isn't written in C.
 *
 * @param automatic whether PostgreSQL applies it unasked, as an implicit or an assignment cast
 */
public record Cast(int sourceOid, int targetOid, boolean automatic, QualifiedName function, int functionOid) {}
