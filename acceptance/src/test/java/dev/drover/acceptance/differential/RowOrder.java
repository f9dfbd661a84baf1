package dev.drover.acceptance.differential;

import java.util.regex.Pattern;

/** Tells whether a statement fixes the order of its rows, without the parser that is under test. */
public final class RowOrder {
    private static final Pattern QUOTED = Pattern.compile("'[^']*'|\"[^\"]*\"");
    private static final Pattern COPY_OF_QUERY = Pattern.compile("(?is)^COPY \\((.*)\\) TO STDOUT.*");
    private static final Pattern INNERMOST_PARENTHESES = Pattern.compile("\\([^()]*\\)");
    private static final Pattern ORDERED =
            Pattern.compile("(?is)\\bORDER\\s+BY\\b|^(FETCH|EXECUTE)\\b|^INSERT\\b.*\\bVALUES\\b");

    private RowOrder() {}

    /** FETCH and EXECUTE count as ordered, so a case gives their query an ORDER BY. */
    public static boolean isFixed(String sql) {
        String outer =
                COPY_OF_QUERY.matcher(QUOTED.matcher(sql).replaceAll(" ")).replaceFirst("$1");
        while (INNERMOST_PARENTHESES.matcher(outer).find()) {
            outer = INNERMOST_PARENTHESES.matcher(outer).replaceAll(" ");
        }
        return ORDERED.matcher(outer).find();
    }
}
