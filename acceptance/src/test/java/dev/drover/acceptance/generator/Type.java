package dev.drover.acceptance.generator;

import java.util.List;
import java.util.Locale;
import java.util.Set;

/** The kinds of value in tables.sql, each with constants that occur there and some that don't. */
enum Type {
    INTEGER("bigint", 20, "1", "2", "3", "4", "5", "0", "9", "7", "12", "-1", "40"),
    NUMERIC("numeric", 1700, "1.25", "2.50", "0.00", "3.00"),
    TEXT("text", 25, "a", "B", "é", "", "it's", "NULL", "b", "{\"\\,}"),
    BOOLEAN("boolean", 16, "true", "false"),
    DATE("date", 1082, "2026-01-31", "2026-02-01"),
    TIMESTAMP("timestamptz", 1184, "2026-01-30 23:30+00", "2026-02-01 12:00+05:30"),
    FLOAT("float8", 701, "0.1", "NaN", "2"),
    INTERVAL("interval", 1186, "1 mon", "0.5 s"),
    UUID("uuid", 2950, "0".repeat(31) + "1", "0".repeat(31) + "2", "{00000000-0000-0000-0000-000000000003}"),
    PADDED("bpchar", 1042, "a   ", "B   "),
    JSONB("jsonb", 3802, "null", "{\"s\": \"a\", \"n\": 1}"),
    BYTEA("bytea", 17, "\\x00ff", ""),
    INET("inet", 869, "192.0.2.0/24"),
    RANGE("int4range", 3904, "[1,4)", "empty"),
    INTEGERS("int[]", 1007, "{1,2}", "{}", "{3}"),
    MOOD("mood", 0, "calm", "glad", "sad"),
    MOODS("mood[]", 0, "{glad,NULL}", "{}"),
    PAIR("pair", 0, "(1,sad)", "(2,)");

    final String sql;
    /** 0 for a user-defined type. */
    final int oid;

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    final List<String> constants;

    Type(String sql, int oid, String... constants) {
        this.sql = sql;
        this.oid = oid;
        this.constants = List.of(constants);
    }

    /** By its name in pg_type. */
    static Type of(String name) {
        return switch (name) {
            case "int2", "int4", "int8", "positive" -> INTEGER;
            case "varchar" -> TEXT;
            case "bool" -> BOOLEAN;
            case "timestamptz" -> TIMESTAMP;
            case "float8" -> FLOAT;
            case "bpchar" -> PADDED;
            case "int4range" -> RANGE;
            case "_int4" -> INTEGERS;
            case "_mood" -> MOODS;
            default -> valueOf(name.toUpperCase(Locale.ROOT));
        };
    }

    boolean hasMinAndMax() {
        return !Set.of(BOOLEAN, UUID, JSONB, BYTEA, RANGE, PAIR).contains(this);
    }
}
