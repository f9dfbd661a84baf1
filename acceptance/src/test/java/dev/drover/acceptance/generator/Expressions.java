package dev.drover.acceptance.generator;

import static dev.drover.acceptance.generator.Type.BOOLEAN;
import static dev.drover.acceptance.generator.Type.INTEGER;
import static dev.drover.acceptance.generator.Type.NUMERIC;
import static dev.drover.acceptance.generator.Type.TEXT;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Value expressions that can't fail, and whose equal values print alike: every NUMERIC has two decimals. */
final class Expressions {
    private static final int NESTING = 2;
    private static final Pattern HOLE = Pattern.compile("<([A-Z]+)>");

    private Expressions() {}

    static String of(Type type, Scope scope, Choices choices) {
        return of(type, scope, choices, NESTING);
    }

    /** A term in scope, or an expression of it. Never a constant, which GROUP BY and ORDER BY would take for a position. */
    static Term varying(Scope scope, Choices c) {
        Term term = c.among(c.percent(35) && !scope.keys().isEmpty() ? scope.keys() : scope.local());
        if (!c.percent(25)) {
            return term;
        }
        return switch (term.type()) {
            case INTEGER -> Term.computed("(" + term.sql() + c.oneOf(" % 3", " + 1", " * 0", "::int") + ")", INTEGER);
            case TEXT -> Term.computed("lower(" + term.sql() + ")", TEXT);
            default -> Term.computed("(" + term.sql() + " IS NULL)", BOOLEAN);
        };
    }

    /** The type of some term in scope. */
    static Type someType(Scope scope, Choices c) {
        return !c.percent(70) || scope.local().isEmpty()
                ? c.among(List.of(INTEGER, INTEGER, TEXT, NUMERIC, BOOLEAN))
                : c.among(scope.local()).type();
    }

    static String of(Type type, Scope scope, Choices c, int nesting) {
        if (nesting == 0 || !c.percent(35)) {
            return leaf(type, scope, c.at("leaf"));
        }
        int less = nesting - 1;
        String a = of(type, scope, c.at("a"), less);
        return c.either(
                () -> operation(type, scope, c.at("operation"), less),
                () -> operation(type, scope, c.at("operation"), less),
                () -> c.oneOf("coalesce", "nullif", "greatest") + "(" + a + ", " + of(type, scope, c.at("b"), less)
                        + ")",
                () -> "CASE WHEN " + Conditions.of(scope, c.at("when"), less) + " THEN " + a
                        + (c.percent(60) ? " ELSE " + of(type, scope, c.at("b"), less) : "") + " END",
                () -> scope.depth() > 0 ? "(" + Queries.oneValue(type, scope.inner(), c.at("query")) + ")" : a);
    }

    private static String leaf(Type type, Scope scope, Choices c) {
        if (scope.ungrouped().isPresent()
                && (c.percent(55) || Scope.ofType(scope.local(), type).isEmpty())) {
            return Aggregates.of(type, scope.ungrouped().get(), c.at("aggregate"));
        }
        if (c.percent(2)) {
            return "NULL::" + type.sql;
        }
        String constant = Constants.of(type, c.at("constant"));
        return c.percent(10) ? constant : scope.reference(type, c.at("column")).orElse(constant);
    }

    private static String operation(Type type, Scope scope, Choices c, int nesting) {
        List<String> forms = switch (type) {
            case INTEGER ->
                List.of(
                        "(<INTEGER> + <INTEGER>)",
                        "(<INTEGER> - <INTEGER>)",
                        "(<INTEGER> % 3)",
                        "(- <INTEGER>)",
                        "length(<TEXT>)",
                        "CAST(<NUMERIC> AS int)",
                        "cardinality(<INTEGERS>)",
                        "(<PAIR>).x",
                        "(<JSONB> ->> 'n')::int",
                        "(<DATE> - <DATE>)");
            case NUMERIC ->
                List.of(
                        "(<NUMERIC> + <NUMERIC>)",
                        "(<NUMERIC> * <INTEGER>)",
                        "round(<NUMERIC> / nullif(<INTEGER>, 0), 2)",
                        "(<INTEGER>)::numeric(20, 2)");
            case TEXT ->
                List.of("(<TEXT> || <TEXT>)", "upper(<TEXT>)", "(<ANY>)::text", "(<TEXT>)::varchar(1)", "word(2)");
            case DATE -> List.of("(<DATE> + 1)", "(<TIMESTAMP>)::date");
            case TIMESTAMP -> List.of("date_trunc('day', <TIMESTAMP>)", "(<TIMESTAMP> + <INTERVAL>)");
            case JSONB -> List.of("jsonb_build_array(<ANY>, <ANY>)");
            case INTEGERS -> List.of("ARRAY[<INTEGER>, <INTEGER>]::int[]");
            case MOOD -> List.of("(<PAIR>).m", "(<MOODS>)[1]");
            case PAIR -> List.of("ROW(<INTEGER>, <MOOD>)::pair");
            case BOOLEAN -> List.of("<CONDITION>");
            default -> List.of("<" + type + ">");
        };
        return fill(c.among(forms), scope, c.at("parts"), nesting);
    }

    /** Replaces each {@code <TYPE>}, {@code <ANY>} and {@code <CONDITION>} with an expression. */
    static String fill(String form, Scope scope, Choices choices, int nesting) {
        return HOLE.matcher(form).replaceAll(hole -> {
            Choices c = choices.at(hole.start());
            return Matcher.quoteReplacement(
                    switch (hole.group(1)) {
                        case "CONDITION" -> "(" + Conditions.of(scope, c, nesting) + ")";
                        case "ANY" -> of(someType(scope, c.at("type")), scope, c, nesting);
                        default -> of(Type.valueOf(hole.group(1)), scope, c, nesting);
                    });
        });
    }
}
