package dev.drover.acceptance.generator;

import java.util.List;

/**
 * Something with rows: a table, a query or a FROM clause.
 *
 * @param keys the columns that a join or a filter should prefer
 * @param identity columns that tell apart any two rows that differ
 */
record Relation(String sql, List<Term> columns, List<Term> keys, List<Term> identity) {
    /** For rows that have no shard key or unique column to go by. */
    static Relation derived(String sql, List<Term> columns) {
        return new Relation(sql, columns, columns.subList(0, 1), columns);
    }

    Relation as(String alias) {
        return new Relation(sql + " " + alias, in(alias, columns), in(alias, keys), in(alias, identity));
    }

    Relation withSql(String text) {
        return new Relation(text, columns, keys, identity);
    }

    List<Type> types() {
        return columns.stream().map(Term::type).toList();
    }

    private static List<Term> in(String alias, List<Term> terms) {
        return terms.stream().map(term -> term.in(alias)).toList();
    }
}
