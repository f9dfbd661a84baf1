package dev.drover.operations.rollout;

import static java.util.stream.Collectors.joining;

import dev.drover.planner.sql.Quote;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * SQL that compares rows by their primary key. It names the operators of the key's index, as the search path may lack
 * them or hold others, and a batch that disagreed with ORDER BY would miss rows or change them twice.
 *
 * @param schemas for each column, the schema of its operators
 */
record KeyOrder(List<String> columns, List<String> schemas) {
    private static final Pattern LITERAL = Pattern.compile("E?(?:'[^']*+')++");

    String list() {
        return list(0, columns.size());
    }

    /** An expression for a row's key as the text that {@link #after} and {@link #upTo} take. */
    String asLiterals() {
        return columns.stream()
                .map(name -> "pg_catalog.quote_literal(" + Quote.identifier(name) + ")")
                .collect(joining(" OPERATOR(pg_catalog.||) ', ' OPERATOR(pg_catalog.||) "));
    }

    String after(String key) {
        return compared(0, ">", "", literals(key));
    }

    String upTo(String key) {
        return compared(0, "<", "=", literals(key));
    }

    private static List<String> literals(String key) {
        return LITERAL.matcher(key).results().map(MatchResult::group).toList();
    }

    /** A comparison of rows names one operator, so it goes on only as far as the columns share its schema. */
    private String compared(int from, String direction, String orEqual, List<String> values) {
        int to = from + 1;
        while (to < columns.size() && schemas.get(to).equals(schemas.get(from))) {
            to++;
        }
        String left = "(" + list(from, to) + ") OPERATOR(" + Quote.identifier(schemas.get(from)) + "." + direction;
        String right = ") (" + String.join(", ", values.subList(from, to)) + ")";
        return to == columns.size()
                ? left + orEqual + right
                : "(" + left + "=" + right + " AND (" + left + right + " OR " + compared(to, direction, orEqual, values)
                        + "))";
    }

    private String list(int from, int to) {
        return columns.subList(from, to).stream().map(Quote::identifier).collect(joining(", "));
    }
}
