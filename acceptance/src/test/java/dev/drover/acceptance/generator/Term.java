package dev.drover.acceptance.generator;

/**
 * An expression that is in scope.
 *
 * @param name a column's own name, or empty for anything else
 */
record Term(String sql, Type type, String name) {
    static Term computed(String sql, Type type) {
        return new Term(sql, type, "");
    }

    boolean isColumn() {
        return !name.isEmpty();
    }

    Term in(String relation) {
        return new Term(relation + "." + name, type, name);
    }
}
