package dev.drover.acceptance.differential;

import dev.drover.acceptance.harness.WireMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What a client saw of one statement.
 *
 * @param envelope every message but rows: descriptions, notices, changed settings, the command tag
 * @param status the transaction status afterwards
 */
public record Outcome(List<String> envelope, List<String> rows, Optional<WireMessage> error, char status) {
    private static final int ROWS_SHOWN = 5;
    private static final int LINE_SHOWN = 400;

    /** The SQLSTATE, or an empty string after success. */
    public String sqlState() {
        return error.map(message -> message.field('C')).orElse("");
    }

    /** A clear refusal says what would work instead. */
    public boolean isRefusal() {
        return sqlState().equals("0A000") && !error.orElseThrow().field('H').isEmpty();
    }

    /** The error in words, or "success". */
    public String verdict() {
        return error.map(message -> message.field('C') + " " + message.field('M'))
                .orElse("success");
    }

    /** How this differs from PostgreSQL's outcome. What comes before an error depends on the plan, and is ignored. */
    public Optional<String> differenceFrom(Outcome expected, boolean ordered) {
        if (!sqlState().equals(expected.sqlState())) {
            return difference("outcome", verdict(), expected.verdict());
        }
        if (status != expected.status) {
            return difference("transaction status", status, expected.status);
        }
        if (error.isPresent()) {
            return Optional.empty();
        }
        if (!sorted(rows).equals(sorted(expected.rows))) {
            return difference("rows", surplus(rows, expected.rows), surplus(expected.rows, rows));
        }
        if (ordered) {
            for (int i = 0; i < rows.size(); i++) {
                if (!rows.get(i).equals(expected.rows.get(i))) {
                    return difference("order, from row " + (i + 1), rows.get(i), expected.rows.get(i));
                }
            }
        }
        return envelope.equals(expected.envelope)
                ? Optional.empty()
                : difference("messages", envelope, expected.envelope);
    }

    private static Optional<String> difference(String what, Object actual, Object expected) {
        return Optional.of("other " + what + "\n  Drover:     " + cut(actual) + "\n  PostgreSQL: " + cut(expected));
    }

    private static String cut(Object value) {
        String text = value.toString();
        return text.length() <= LINE_SHOWN ? text : text.substring(0, LINE_SHOWN) + " ...";
    }

    private static List<String> sorted(List<String> rows) {
        return rows.stream().sorted().toList();
    }

    private static String surplus(List<String> rows, List<String> others) {
        List<String> left = new ArrayList<>(rows);
        others.forEach(left::remove);
        return rows.size() + " rows, " + left.size() + " only here "
                + left.stream().limit(ROWS_SHOWN).toList();
    }
}
