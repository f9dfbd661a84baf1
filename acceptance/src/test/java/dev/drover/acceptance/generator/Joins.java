package dev.drover.acceptance.generator;

import static dev.drover.acceptance.generator.Scope.concat;

import java.util.List;

/** FROM clauses. */
final class Joins {
    private Joins() {}

    static Relation from(Scope scope, Choices c) {
        Relation from = item(scope, c.at("first"));
        if (c.percent(scope.depth() > 1 ? 60 : 25)) {
            from = join(from, scope, c.at("second"));
            if (c.percent(30) && scope.depth() > 1) {
                from = join(from, scope, c.at("third"));
            }
        }
        if (c.percent(8) && scope.depth() > 1) {
            Relation last = item(scope, c.at("last"));
            return both(from.sql() + ", " + last.sql(), from, last);
        }
        return from;
    }

    private static Relation join(Relation left, Scope scope, Choices c) {
        if (c.percent(12) && scope.depth() > 0) {
            Relation right = lateral(scope.over(left), c.at("lateral"));
            return both(
                    left.sql() + c.oneOf(" JOIN", " LEFT JOIN") + " LATERAL " + right.sql() + " ON true", left, right);
        }
        Relation right = item(scope, c.at("right"));
        if (c.percent(8) && scope.depth() > 1) {
            Relation nested = join(right, scope, c.at("nested"));
            right = nested.withSql("(" + nested.sql() + ")");
        }
        String kind =
                c.oneOf(" JOIN ", " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ");
        Relation joined = both(left.sql() + kind + right.sql(), left, right);
        if (c.percent(15) && hasOneK(left) && hasOneK(right)) {
            String merged = "j" + c.name();
            List<Term> k = List.of(new Term("k", Type.INTEGER, "k").in(merged));
            return new Relation(
                    joined.sql() + " USING (k) AS " + merged,
                    concat(k, joined.columns()),
                    concat(k, joined.keys()),
                    joined.identity());
        }
        // PostgreSQL runs a full join only on an equality.
        boolean full = kind.contains("FULL");
        String extra = Conditions.of(scope.over(joined), c.at("extra"), 1);
        String link = Conditions.link(left.columns(), left.keys(), right.columns(), right.keys(), c.at("link"));
        String on = c.percent(8) && !full ? c.oneOf(extra, link + " OR " + extra) : link;
        return joined.withSql(joined.sql() + " ON " + on + (c.percent(25) ? " AND " + extra : ""));
    }

    private static Relation item(Scope scope, Choices c) {
        String alias = "t" + c.name();
        if (c.percent(20) && scope.depth() > 0) {
            return subquery(scope.inner(), c.at("query")).as(alias);
        }
        if (c.percent(4)) {
            String rows = c.oneOf("generate_series(0, 4)", "(VALUES (1), (3), (3), (NULL))", "unnest(ARRAY[2, 9])");
            Relation item = Relation.derived(rows, List.of(new Term("k", Type.INTEGER, "k")))
                    .as(alias);
            return item.withSql(item.sql() + " (k)");
        }
        return c.among(scope.relations()).as(alias);
    }

    private static Relation lateral(Scope left, Choices c) {
        return subquery(left.inner(), c).as("t" + c.name());
    }

    private static Relation subquery(Scope scope, Choices c) {
        Relation query = Queries.of(List.of(), scope, c);
        return query.withSql("(" + query.sql() + ")");
    }

    private static boolean hasOneK(Relation relation) {
        return relation.columns().stream()
                        .filter(term -> term.name().equals("k"))
                        .count()
                == 1;
    }

    static Relation both(String sql, Relation left, Relation right) {
        return new Relation(
                sql,
                concat(left.columns(), right.columns()),
                concat(left.keys(), right.keys()),
                concat(left.identity(), right.identity()));
    }
}
