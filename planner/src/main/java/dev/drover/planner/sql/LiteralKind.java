package dev.drover.planner.sql;

/** The type that PostgreSQL gives a constant as written, before any minus sign. */
public enum LiteralKind {
    INT4,
    INT8,
    NUMERIC,
    /** Any quoted or dollar-quoted string, whose type comes from where it stands. */
    STRING,
    /** {@code B'01'} or {@code X'ff'}. */
    BIT;

    public boolean isInteger() {
        return this == INT4 || this == INT8;
    }
}
