package dev.drover.planner.schema;

/** An operator that isn't built in. The left type's OID is 0 for a prefix operator. */
public record Operator(QualifiedName name, int leftTypeOid, int rightTypeOid, QualifiedName function) {}
