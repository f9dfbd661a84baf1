package dev.drover.acceptance.generator;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;

/** One SELECT with its clauses. */
final class Select {
    private final Choices choices;
    private final Relation from;
    private final List<Term> outputs = new ArrayList<>();
    private final StringBuilder clauses = new StringBuilder();
    private Scope scope;
    /** Columns that tell the rows apart; none under grouping sets, where rows that agree on all of them can differ. */
    private List<Term> identity;

    private Select(Scope outer, Choices choices) {
        this.choices = choices;
        from = Joins.from(outer, choices.at("from"));
        scope = outer.over(from);
        identity = from.identity();
        filter(choices.at("where"));
    }

    /** With columns of these types, or of any if none is given. */
    static Relation of(List<Type> types, Scope outer, Choices c) {
        Select select = new Select(outer, c);
        if (c.percent(35)) {
            select.group(c.at("group"));
        }
        select.project(types, c.at("list"));
        return select.finish();
    }

    /** One row at most, with one value. */
    static String aggregate(Type type, Scope outer, Choices c) {
        Select select = new Select(outer, c);
        return "SELECT " + Expressions.of(type, select.scope.groupedBy(List.of()), c.at("list")) + " FROM "
                + select.from.sql() + select.clauses + " GROUP BY ()";
    }

    private void filter(Choices c) {
        List<String> parts = new ArrayList<>();
        List<Term> outer = scope.outer();
        if (c.percent(65) && !outer.isEmpty()) {
            parts.add(Conditions.link(scope.local(), scope.keys(), outer, outer.subList(0, 1), c.at("correlation")));
        }
        if (c.percent(15)) {
            parts.add(Conditions.onKey(scope, c.at("key")));
        }
        if (c.percent(45)) {
            parts.add(Conditions.of(scope, c.at("condition"), 2));
        }
        clauses.append(parts.isEmpty() ? "" : " WHERE " + String.join(" AND ", parts));
    }

    private void group(Choices c) {
        List<Term> groups = new ArrayList<>();
        for (int i = c.among(List.of(0, 1, 1, 1, 2, 2)); i > 0; i--) {
            groups.add(Expressions.varying(scope, c.at("key" + i)));
        }
        identity = groups;
        String list = groups.stream().map(Term::sql).collect(joining(", "));
        if (c.percent(20) && !groups.isEmpty()) {
            String first = groups.getFirst().sql();
            String last = groups.getLast().sql();
            clauses.append(" GROUP BY ")
                    .append(c.oneOf(
                            "ROLLUP (" + list + ")",
                            "CUBE (" + list + ")",
                            first + ", ROLLUP (" + last + ")",
                            "GROUPING SETS ((" + first + "), (" + last + "), ())"));
            identity = List.of();
            groups.add(Term.computed("grouping(" + list + ")", Type.INTEGER));
        } else if (!groups.isEmpty()) {
            clauses.append(" GROUP BY ").append(list);
        }
        scope = scope.groupedBy(groups);
        if (c.percent(25)) {
            clauses.append(" HAVING ").append(Conditions.of(scope, c.at("having"), 1));
        }
    }

    private void project(List<Type> wanted, Choices c) {
        int width = wanted.isEmpty() ? 1 + c.below(4) : wanted.size();
        // With two such windows, rows that are alike could pair their results either way.
        boolean mayNumberRows = !identity.isEmpty();
        for (int i = 0; i < width; i++) {
            Choices column = c.at("column" + i);
            Type type = wanted.isEmpty() ? Expressions.someType(scope, column.at("type")) : wanted.get(i);
            List<Term> keys = Scope.ofType(scope.keys(), wanted.isEmpty() ? Type.INTEGER : type);
            if (column.percent(50) && i == 0 && !keys.isEmpty()) {
                outputs.add(column.among(keys));
            } else if (!column.percent(10)) {
                outputs.add(Term.computed(Expressions.of(type, scope, column.at("value")), type));
            } else if (column.percent(40) && mayNumberRows) {
                mayNumberRows = false;
                outputs.add(Term.computed(Aggregates.overRows(type, scope, identity, column.at("rows")), type));
            } else {
                outputs.add(Term.computed(Aggregates.overPeers(type, scope, column.at("peers")), type));
            }
        }
    }

    private Relation finish() {
        Choices c = choices.at("end");
        List<Term> columns = new ArrayList<>();
        List<String> list = new ArrayList<>();
        for (Term output : outputs) {
            // A column named k that isn't the shard key is one more thing to get wrong.
            String name = columns.isEmpty() && output.type() == Type.INTEGER ? "k" : "c" + (columns.size() + 1);
            columns.add(new Term(name, output.type(), name));
            list.add(output.sql() + " AS " + name);
        }
        String body = String.join(", ", list) + " FROM " + from.sql() + clauses;
        boolean distinct = c.percent(12);
        if (!c.percent(scope.depth() > 1 ? 45 : 15)) {
            return Relation.derived("SELECT " + (distinct ? "DISTINCT " : "") + body, columns);
        }
        String first = "";
        String quantifier = distinct ? "DISTINCT " : "";
        if (c.percent(50) && !scope.local().isEmpty()) {
            Term hidden = Expressions.varying(scope, c.at("hidden"));
            first = (distinct ? hidden.sql() : Queries.sortKey(hidden, c)) + ", ";
            quantifier = distinct ? "DISTINCT ON (" + hidden.sql() + ") " : "";
        }
        return Relation.derived(
                "SELECT " + quantifier + body + Queries.totalOrder(first, columns, c.at("order")), columns);
    }
}
