package dev.drover.planner.sql;

/**
 * A type as written. SQL's keywords become catalog names: {@code bigint} is {@code pg_catalog.int8}.
 *
 * @param modified whether a length, precision or interval field applies, as it does to a bare {@code char}
 */
public record TypeName(Span span, Name name, boolean modified, boolean array) {}
