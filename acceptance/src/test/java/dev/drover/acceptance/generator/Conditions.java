package dev.drover.acceptance.generator;

import static dev.drover.acceptance.generator.Type.INTEGER;

import java.util.List;

/** Boolean expressions, many of them of the forms that prune shards or only seem to. */
final class Conditions {
    private Conditions() {}

    static String of(Scope scope, Choices c, int nesting) {
        if (nesting > 0 && c.percent(35)) {
            String a = of(scope, c.at("a"), nesting - 1);
            return c.either(
                    () -> a + " AND " + of(scope, c.at("b"), nesting - 1),
                    () -> a + " AND " + of(scope, c.at("b"), nesting - 1),
                    () -> "(" + a + " OR " + of(scope, c.at("b"), nesting - 1) + ")",
                    () -> c.oneOf("NOT (%s)", "(%s) IS NOT TRUE", "(%s) IS NULL", "(%s) = false")
                            .replace("%s", a));
        }
        if (c.percent(35) && !scope.keys().isEmpty()) {
            return onKey(scope, c.at("key"));
        }
        if (c.percent(30) && scope.depth() > 0) {
            return withSubquery(scope, c.at("query"));
        }
        return comparison(scope, c.at("compare"), Math.max(0, nesting - 1));
    }

    /** An equality between two sets of columns, most often between their shard keys. */
    static String link(List<Term> left, List<Term> leftKeys, List<Term> right, List<Term> rightKeys, Choices c) {
        Term a = c.among(c.percent(25) ? left : leftKeys);
        List<Term> partners = Scope.ofType(c.percent(25) ? right : rightKeys, a.type());
        if (partners.isEmpty()) {
            partners = Scope.ofType(right, a.type());
        }
        if (partners.isEmpty()) {
            return "(" + a.sql() + ")::text = (" + c.among(right).sql() + ")::text";
        }
        String b = c.among(partners).sql() + (c.percent(6) && a.type() == INTEGER ? " + 1" : "");
        return c.percent(50) ? b + " = " + a.sql() : a.sql() + " = " + b;
    }

    static String onKey(Scope scope, Choices c) {
        Term term = c.among(scope.keys());
        Type type = term.type();
        String key = scope.spell(term, c);
        String a = keyValue(type, c.at("a"));
        String b = keyValue(type, c.at("b"));
        return c.either(
                () -> key + " = " + a,
                () -> key + " = " + a,
                () -> a + " = " + key,
                () -> key + c.oneOf(" IN (", " IN (", " NOT IN (") + a + ", " + b + c.oneOf(")", ")", ", NULL)"),
                () -> "(" + key + " = " + a + " OR " + key + c.oneOf(" = " + b, " IS NULL") + ")",
                () -> type == INTEGER
                        ? key + c.oneOf(" = ANY (", " = ALL (", " <> ALL (") + integers(c.at("array")) + ")"
                        : key + " = " + b,
                () -> c.oneOf(
                        key + " <> " + a,
                        key + " >= " + a,
                        key + " BETWEEN " + a + " AND " + b,
                        key + " IS NOT DISTINCT FROM " + a,
                        "(" + key + ", 1) = (" + a + ", 1)",
                        key + " = NULL"));
    }

    private static String keyValue(Type type, Choices c) {
        if (c.percent(15) && type != Type.PAIR) {
            return Constants.untyped(type, c);
        }
        String value = Constants.of(type, c);
        return c.percent(15) && type == INTEGER
                ? c.oneOf("(%s)::int2", "%s + 1", "(%s)::numeric", "2.6::int", "3.0", "(SELECT %s)", "(%s)::float8")
                        .replace("%s", value)
                : value;
    }

    private static String integers(Choices c) {
        return c.percent(50)
                ? "ARRAY[" + Constants.of(INTEGER, c.at("a")) + ", " + Constants.of(INTEGER, c.at("b")) + "]"
                : Constants.of(Type.INTEGERS, c);
    }

    private static String comparison(Scope scope, Choices c, int nesting) {
        Type type = Expressions.someType(scope, c.at("type"));
        String a = Expressions.of(type, scope, c.at("a"), nesting);
        String b = c.percent(40) ? Expressions.of(type, scope, c.at("b"), nesting) : Constants.of(type, c.at("b"));
        return c.either(
                () -> a + c.oneOf(" IS NOT NULL", " IS NULL"),
                () -> a + operator(c) + b,
                () -> a + operator(c) + b,
                () -> a + c.oneOf(" IS DISTINCT FROM ", " IS NOT DISTINCT FROM ") + b,
                () -> type == Type.TEXT ? a + c.oneOf(" COLLATE \"C\" < ", " NOT LIKE '_' || ") + b : a + " >= " + b);
    }

    private static String withSubquery(Scope scope, Choices c) {
        Type type = c.percent(30) ? Expressions.someType(scope, c.at("type")) : INTEGER;
        String value = Expressions.of(type, scope, c.at("value"), 0);
        String rows =
                "(" + Queries.of(List.of(type), scope.inner(), c.at("rows")).sql() + ")";
        return c.either(
                () -> c.oneOf("EXISTS ", "NOT EXISTS ") + rows,
                () -> value + c.oneOf(" IN ", " IN ", " NOT IN ") + rows,
                () -> value + operator(c) + c.oneOf("ANY ", "ALL ") + rows,
                () -> value + operator(c) + "(" + Queries.oneValue(type, scope.inner(), c.at("one")) + ")");
    }

    private static String operator(Choices c) {
        return c.oneOf(" = ", " <> ", " < ", " >= ", " > ", " <= ");
    }
}
