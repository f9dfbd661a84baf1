package dev.drover.acceptance.differential;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Statements to run on one connection. A statement ends with the line that ends in a semicolon outside {@code $$}.
 *
 * <pre>
 * -- case: NAME | any remark      starts a case; one named *-may-refuse may be refused
 * -- expect-error: SQLSTATE       the next statement fails so; any other must succeed
 * -- stdin: LINE                  a line of input for the next COPY
 * -- plain: STATEMENT             what plain PostgreSQL runs in place of the next statement
 * </pre>
 */
record Case(String name, List<Step> steps) {
    private static final Pattern DIRECTIVE = Pattern.compile("-- (case|expect-error|stdin|plain): ?(.*)");
    private static final Pattern DOLLARS = Pattern.compile("\\$\\$");

    record Step(String sql, String plainSql, String expectedError, String stdin) {}

    static List<Case> parse(String file) {
        List<Case> cases = new ArrayList<>();
        Map<String, String> directives = new HashMap<>();
        String sql = "";
        for (String line : file.replace("\uFEFF", "").lines().toList()) {
            Matcher directive = DIRECTIVE.matcher(line);
            if (!directive.matches()) {
                if (!sql.isEmpty() || !(line.isBlank() || line.startsWith("--"))) {
                    sql += line + "\n";
                }
            } else if (directive.group(1).equals("case")) {
                requireEnded(sql);
                cases.add(new Case(directive.group(2).replaceFirst("\\|.*", "").strip(), new ArrayList<>()));
            } else {
                directives.merge(directive.group(1), directive.group(2) + "\n", String::concat);
            }
            if (sql.stripTrailing().endsWith(";")
                    && DOLLARS.matcher(sql).results().count() % 2 == 0) {
                cases.getLast().steps().add(step(sql.strip(), directives));
                directives.clear();
                sql = "";
            }
        }
        requireEnded(sql);
        return cases;
    }

    private static Step step(String sql, Map<String, String> directives) {
        return new Step(
                sql,
                directives.getOrDefault("plain", sql),
                directives.getOrDefault("expect-error", "").strip(),
                directives.getOrDefault("stdin", ""));
    }

    private static void requireEnded(String sql) {
        if (!sql.isEmpty()) {
            throw new IllegalArgumentException("no semicolon ends: " + sql);
        }
    }
}
