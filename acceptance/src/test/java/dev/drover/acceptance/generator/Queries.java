package dev.drover.acceptance.generator;

import static dev.drover.acceptance.generator.Type.INTEGER;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Whole queries. An ORDER BY ends with every output column, so it leaves only equal rows tied. */
final class Queries {
    private static final List<String> ROW_COUNTS = List.of("3", "1", "5", "2", "10", "0");

    private Queries() {}

    /** With columns of these types, or of any if none is given. */
    static Relation of(List<Type> types, Scope scope, Choices c) {
        if (c.percent(scope.depth() > 1 ? 15 : 4) && scope.depth() > 0) {
            return withCte(types, scope, c.at("with"), c.at("select"));
        }
        Relation left = Select.of(types, scope, c.at("select"));
        if (!c.percent(12)) {
            return left;
        }
        Relation right = Select.of(left.types(), scope, c.at("right"));
        String operator =
                c.oneOf("UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL", "INTERSECT ALL");
        String first = operator.startsWith("UNION") ? left.sql() : withoutTypeModifiers(left);
        return left.withSql("(" + first + ") " + operator + " (" + right.sql() + ")"
                + (c.percent(35) ? totalOrder("", left.columns(), c.at("order")) : ""));
    }

    /** A query of one column and at most one row. */
    static String oneValue(Type type, Scope scope, Choices c) {
        if (!c.percent(30)) {
            return Select.aggregate(type, scope, c.at("aggregate"));
        }
        return "SELECT * FROM (" + of(List.of(type), scope, c.at("rows")).sql() + ") one ORDER BY 1"
                + c.oneOf("", " DESC") + " LIMIT 1";
    }

    static String sortKey(Term term, Choices c) {
        return term.sql() + (c.percent(30) && term.type() == Type.TEXT ? " COLLATE \"C\"" : "") + direction(c);
    }

    static String totalOrder(String firstKeys, List<Term> columns, Choices c) {
        List<String> keys = new ArrayList<>();
        for (Term column : columns) {
            keys.add((c.percent(40) ? column.name() : String.valueOf(keys.size() + 1)) + direction(c));
        }
        Collections.rotate(keys, c.below(keys.size()));
        String count = Constants.of(INTEGER, ROW_COUNTS, c.at("count"));
        String offset = " OFFSET " + Constants.of(INTEGER, ROW_COUNTS, c.at("offset"));
        return " ORDER BY " + firstKeys + String.join(", ", keys)
                + c.oneOf(
                        "",
                        "",
                        " LIMIT " + count,
                        " LIMIT " + count,
                        " LIMIT " + count + offset,
                        offset,
                        " FETCH FIRST (" + count + ") ROWS WITH TIES");
    }

    /** The plan of an EXCEPT or INTERSECT lends its result one side's modifiers, which the statement doesn't have. */
    private static String withoutTypeModifiers(Relation query) {
        List<Type> modifiable = List.of(Type.NUMERIC, Type.TEXT, Type.PADDED);
        if (Collections.disjoint(query.types(), modifiable)) {
            return query.sql();
        }
        List<String> columns = query.columns().stream()
                .map(column -> column.name() + (modifiable.contains(column.type()) ? "::" + column.type().sql : ""))
                .toList();
        return "SELECT " + String.join(", ", columns) + " FROM (" + query.sql() + ") side";
    }

    private static String direction(Choices c) {
        return c.oneOf("", "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST");
    }

    private static Relation withCte(List<Type> types, Scope scope, Choices c, Choices main) {
        String name = "w" + c.name();
        boolean recursive = c.percent(20);
        Relation cte = recursive
                ? recursion(name, scope.inner(), c.at("recursion"))
                : of(List.of(), scope.inner(), c.at("body"));
        Relation query = Select.of(types, scope.with(cte.withSql(name)), main);
        return query.withSql("WITH " + (recursive ? "RECURSIVE " : "") + name + " AS "
                + c.oneOf("", "", "MATERIALIZED ", "NOT MATERIALIZED ") + "(" + cte.sql() + ") " + query.sql());
    }

    private static Relation recursion(String name, Scope scope, Choices c) {
        Relation start = Select.of(List.of(INTEGER), scope, c.at("start"));
        Relation step = c.among(scope.relations()).as("step");
        List<Term> numbers = Scope.ofType(step.columns(), INTEGER);
        String next = numbers.isEmpty() ? "k + 1" : c.among(numbers).sql();
        String link = numbers.isEmpty() ? "true" : c.among(numbers).sql() + " = " + name + ".k";
        return Relation.derived(
                "SELECT k::bigint, 0 AS hops FROM (" + start.sql() + ") start UNION SELECT (" + next
                        + ")::bigint, " + name + ".hops + 1 FROM " + name + " JOIN " + step.sql() + " ON " + link
                        + " WHERE " + name + ".hops < 2",
                List.of(new Term("k", INTEGER, "k"), new Term("hops", INTEGER, "hops")));
    }
}
