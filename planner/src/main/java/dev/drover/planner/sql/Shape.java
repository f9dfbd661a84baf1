package dev.drover.planner.sql;

/**
 * A statement without its literals' values or the comments around it. Statements of one shape have the same tree but
 * for spans and for {@linkplain Parser#pinnedLiterals pinned literals}. It keeps no reference to the statement.
 */
public record Shape(String key) {
    /** In chars, for weighing a cache. */
    public int length() {
        return key.length();
    }
}
