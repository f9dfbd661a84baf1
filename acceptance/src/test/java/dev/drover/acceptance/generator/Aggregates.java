package dev.drover.acceptance.generator;

import java.util.ArrayList;
import java.util.List;

/** Aggregate and window calls whose results don't depend on the order of their input. */
final class Aggregates {
    private Aggregates() {}

    static String of(Type type, Scope rows, Choices c) {
        List<String> forms = new ArrayList<>(forms(type));
        forms.addAll(formsWithoutWindow(type));
        return call(c.among(forms), type, rows, "", c);
    }

    /** A window call under which peers get equal results. */
    static String overPeers(Type type, Scope scope, Choices c) {
        if (c.percent(35) && type == Type.INTEGER) {
            return c.oneOf("rank()", "dense_rank()") + window(scope, List.of(), "", c.at("window"));
        }
        String frame = c.oneOf(
                "", "", " GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING", " RANGE UNBOUNDED PRECEDING EXCLUDE GROUP");
        return call(c.among(forms(type)), type, scope, window(scope, List.of(), frame, c.at("window")), c);
    }

    /** A window call that tells rows apart, so its order ends with all that does. */
    static String overRows(Type type, Scope scope, List<Term> identity, Choices c) {
        String function = c.percent(50) && type == Type.INTEGER
                ? c.oneOf("row_number()", "ntile(3)")
                : c.oneOf("lag", "lead", "first_value") + "(" + Expressions.of(type, scope, c.at("value"), 0) + ")";
        return function + window(scope, identity, c.oneOf("", " ROWS 2 PRECEDING"), c.at("window"));
    }

    /** {@code #} is one value of the result's type, and {@code @} is where FILTER and OVER go. */
    private static List<String> forms(Type type) {
        return switch (type) {
            case INTEGER -> List.of("count(*)@", "sum(#)@", "min(#)@", "max(#)@", "count(<ANY>)@");
            case NUMERIC -> List.of("sum(#)@", "max(#)@", "round(avg(#)@, 2)", "round(var_samp(<INTEGER>)@, 2)");
            case TEXT ->
                List.of(
                        "min(#)@",
                        "max(#)@",
                        "max(# COLLATE \"C\")@",
                        "(avg(<INTEGER>)@)::text",
                        "(avg(<NUMERIC>)@)::text",
                        "(stddev(<NUMERIC>)@)::text",
                        "(avg((<INTEGER>)::float8)@)::text",
                        "(sum(<INTERVAL>)@)::text");
            case BOOLEAN -> List.of("bool_or(#)@", "bool_and(#)@");
            default -> type.hasMinAndMax() ? List.of("min(#)@", "max(#)@") : List.of("(min((#)::text)@)::" + type.sql);
        };
    }

    private static List<String> formsWithoutWindow(Type type) {
        return switch (type) {
            case INTEGER -> List.of("count(DISTINCT <ANY>)@", "count(DISTINCT #)@", "sum(DISTINCT #)@");
            case TEXT -> List.of("string_agg(#, ',' ORDER BY # DESC)@", "(array_agg(DISTINCT <INTEGER>)@)::text");
            case JSONB -> List.of("jsonb_agg(# ORDER BY #)@");
            case INTEGERS -> List.of("array_agg(DISTINCT (<INTEGER>)::int)@");
            case MOODS -> List.of("array_agg(DISTINCT <MOOD>)@");
            default -> List.of("mode() WITHIN GROUP (ORDER BY #)@", "percentile_disc(0.5) WITHIN GROUP (ORDER BY #)@");
        };
    }

    private static String call(String form, Type type, Scope rows, String window, Choices c) {
        // FILTER takes no aggregate, even on a window over groups.
        String filter = c.percent(12) && rows.ungrouped().isEmpty()
                ? " FILTER (WHERE " + Conditions.of(rows, c.at("filter"), 0) + ")"
                : "";
        return Expressions.fill(form, rows, c.at("parts"), 1)
                .replace("#", Expressions.of(type, rows, c.at("x"), 1))
                .replace("@", filter + window);
    }

    private static String window(Scope scope, List<Term> identity, String frame, Choices c) {
        if (scope.local().isEmpty()) {
            return " OVER ()";
        }
        String partition = c.percent(60)
                ? "PARTITION BY "
                        + Expressions.varying(scope, c.at("partition")).sql()
                : "";
        List<String> order = new ArrayList<>();
        if (c.percent(60)) {
            order.add(Queries.sortKey(Expressions.varying(scope, c.at("order")), c));
        }
        identity.forEach(term -> order.add(term.sql()));
        return " OVER ("
                + (partition + (order.isEmpty() ? "" : " ORDER BY " + String.join(", ", order) + frame)).strip() + ")";
    }
}
