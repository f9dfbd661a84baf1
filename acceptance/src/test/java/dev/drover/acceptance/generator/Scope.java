package dev.drover.acceptance.generator;

import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What an expression may use.
 *
 * @param relations the tables, views and CTEs that a subquery can read
 * @param ungrouped the rows under the aggregates, where aggregates are allowed
 * @param depth how many more levels of subquery may follow
 */
record Scope(
        List<Relation> relations,
        List<Term> local,
        List<Term> keys,
        List<Term> outer,
        Optional<Scope> ungrouped,
        int depth) {

    static Scope top(List<Relation> relations, int depth) {
        return new Scope(relations, List.of(), List.of(), List.of(), Optional.empty(), depth);
    }

    static <T> List<T> concat(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }

    Scope over(Relation from) {
        return new Scope(relations, from.columns(), from.keys(), outer, Optional.empty(), depth);
    }

    /** An aggregate's arguments use no outer column, or the aggregate might belong to the outer query. */
    Scope groupedBy(List<Term> groups) {
        Scope input = new Scope(relations, local, keys, List.of(), Optional.empty(), depth);
        return new Scope(
                relations, groups, groups.stream().filter(keys::contains).toList(), outer, Optional.of(input), depth);
    }

    /** A subquery's. The shard keys come first, so that correlation prefers them. */
    Scope inner() {
        List<Term> visible =
                concat(concat(keys, local.stream().filter(Term::isColumn).toList()), outer);
        return new Scope(relations, List.of(), List.of(), visible, Optional.empty(), depth - 1);
    }

    /** A CTE is listed many times, so that the query is likely to read it. */
    Scope with(Relation cte) {
        List<Relation> more = concat(Collections.nCopies(relations.size(), cte), relations);
        return new Scope(more, local, keys, outer, ungrouped, depth);
    }

    /** A reference to a term of that type, if there is one. */
    Optional<String> reference(Type type, Choices choices) {
        List<Term> from = choices.percent(15) && !outer.isEmpty() ? outer : choices.percent(30) ? keys : local;
        List<Term> fitting = ofType(from, type).isEmpty() ? ofType(local, type) : ofType(from, type);
        return fitting.isEmpty() ? Optional.empty() : Optional.of(spell(choices.among(fitting), choices));
    }

    /** Sometimes without its table's name, where that means the same column. */
    String spell(Term term, Choices choices) {
        List<Term> rivals = local.contains(term) ? local : concat(local, outer);
        boolean unique = rivals.stream()
                .filter(rival -> rival.name().equals(term.name()))
                .allMatch(term::equals);
        // A GROUP BY hides the rivals that it doesn't group by, and the subqueries' names c1 to c4 have many.
        boolean safe =
                ungrouped.isEmpty() && (local.contains(term) || !term.name().matches("c\\d"));
        return choices.percent(30) && term.isColumn() && unique && safe ? term.name() : term.sql();
    }

    static List<Term> ofType(List<Term> terms, Type type) {
        return terms.stream().filter(term -> term.type() == type).toList();
    }
}
