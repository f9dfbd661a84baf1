package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Token;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The SQL inside a PL/pgSQL block or a BEGIN ATOMIC body, each expression as a SELECT, and the variables that it
 * assigns. Control flow is ignored: any of the statements may run.
 */
final class Body {
    private static final Set<String> RAISE_LEVELS = Set.of("debug", "log", "info", "notice", "warning", "exception");

    private static final Pattern DEFINITION = Pattern.compile("(?i)\\s*(create|alter|drop|grant|revoke|comment)\\s");
    private static final Pattern MORE_THAN_DEFINITION = Pattern.compile(
            "(?is);\\s*\\S|\\b(temp|temporary|pg_temp)\\b|^\\s*create\\s+(unlogged\\s+)?(table|materialized)\\b.*\\bas\\b(?!\\s+identity)");

    private final String text;
    private final List<Token> tokens;
    private final List<String> statements = new ArrayList<>();
    private final Set<List<String>> assigned = new HashSet<>();
    private final Set<String> executed = new HashSet<>();
    /** The variables that may hold more than DDL. */
    private final Set<String> unknownText = new HashSet<>();

    private boolean anyMayChange;
    private boolean buildsDefinitions;
    private boolean endsTransaction;
    private @Nullable String unreadable;
    private int at;

    /** @throws SqlError if the text can't be cut into tokens */
    Body(String text) {
        this.text = text;
        tokens = Lexer.tokens(text, true);
        while (at < tokens.size()) {
            statement();
        }
        if (executed.stream()
                .anyMatch(name -> anyMayChange || !assigned.contains(List.of(name)) || unknownText.contains(name))) {
            unreadable = "runs dynamic SQL";
        } else if (!executed.isEmpty()) {
            buildsDefinitions = true;
        }
    }

    List<String> statements() {
        return statements;
    }

    /** Why there may be more to it than its statements; null if there isn't. */
    @Nullable
    String unreadable() {
        return unreadable;
    }

    /** Whether it runs DDL whose text is put together as it runs. */
    boolean buildsDefinitions() {
        return buildsDefinitions;
    }

    boolean endsTransaction() {
        return endsTransaction;
    }

    /** Whether a parameter may be assigned, or hidden by a variable of its name. */
    boolean mayChange(String parameter) {
        return anyMayChange || assigned.stream().anyMatch(path -> path.contains(parameter));
    }

    boolean mayChange(String record, String field) {
        return anyMayChange || assigns(record, field);
    }

    boolean assigns(String record, String field) {
        return assigned.stream()
                .anyMatch(path -> path.getLast().equals(record) || (path.contains(record) && path.contains(field)));
    }

    private void statement() {
        Token first = tokens.get(at);
        if (isAssignment()) {
            List<Token> target = until(":=", "=");
            assign(target, until(";"));
            return;
        }
        at++;
        switch (first.kind() == Token.Kind.QUOTED_NAME ? "" : first.text()) {
            case "<<" -> until(">>");
            case "#" -> option();
            case ";", "begin", "atomic", "else", "loop", "exception" -> {}
            case "declare" -> declarations();
            case "end", "null", "close" -> until(";");
            case "commit", "rollback" -> {
                endsTransaction = true;
                until(";");
            }
            case "if", "elsif", "elseif", "when" -> expression(until("then"));
            case "case" -> {
                expression(until("when"));
                at--;
            }
            case "while" -> expression(until("loop"));
            case "for", "foreach" -> loop();
            case "exit", "continue" -> expression(after(until(";"), "when"));
            case "return" -> returned();
            case "raise" -> raise(until(";"));
            case "perform", "assert" -> expression(until(";"));
            case "open" -> open(until(";"));
            case "get", "fetch", "move" -> targets(until(";"));
            default -> {
                at--;
                query(until(";"));
            }
        }
    }

    private void assign(List<Token> target, List<Token> value) {
        if (target.size() == 1 && target.getFirst().isName() && (value.isEmpty() || isDefinition(value))) {
            assigned.add(List.of(target.getFirst().text()));
        } else {
            targets(target);
        }
        expression(value);
    }

    private boolean isAssignment() {
        Token first = tokens.get(at);
        return (first.isName() || first.kind() == Token.Kind.PARAMETER)
                && at + 1 < tokens.size()
                && isAny(tokens.get(at + 1), ":=", "=", ".", "[");
    }

    private void option() {
        if (at + 1 < tokens.size() && tokens.get(at + 1).is("use_variable")) {
            unreadable = "lets variables hide columns, by #variable_conflict";
        }
        at += 2;
    }

    private void declarations() {
        while (at < tokens.size() && !isAny(tokens.get(at), "begin", "declare", "<<")) {
            List<Token> declaration = until(";");
            if (declaration.size() < 2) {
                continue;
            }
            anyMayChange |= declaration.get(1).is("alias");
            int cursor = find(declaration, 1, "cursor");
            if (cursor < declaration.size()) {
                targets(declaration.subList(0, 1));
                targets(declaration.subList(cursor, find(declaration, cursor, "for", "is")));
                query(after(declaration, "for", "is"));
            } else {
                assign(declaration.subList(0, 1), after(declaration, ":=", "=", "default"));
            }
        }
    }

    private void loop() {
        targets(until("in"));
        List<Token> over = until("loop");
        if (!over.isEmpty() && isAny(over.getFirst(), "reverse", "array")) {
            over = over.subList(1, over.size());
        }
        if (find(over, 0, "..") < over.size()) {
            split(over, "..", "by").forEach(this::expression);
        } else if (!over.isEmpty()
                && isAny(
                        over.getFirst(),
                        "select",
                        "with",
                        "values",
                        "table",
                        "insert",
                        "update",
                        "delete",
                        "merge",
                        "execute")) {
            query(over);
        } else {
            expression(over);
        }
    }

    private void returned() {
        List<Token> rest = until(";");
        if (rest.size() > 1 && rest.getFirst().is("query")) {
            query(rest.subList(1, rest.size()));
        } else {
            expression(!rest.isEmpty() && rest.getFirst().is("next") ? rest.subList(1, rest.size()) : rest);
        }
    }

    private void raise(List<Token> rest) {
        boolean level = !rest.isEmpty() && RAISE_LEVELS.contains(rest.getFirst().text());
        int using = find(rest, 0, "using");
        expression(rest.subList(level ? 1 : 0, using));
        split(after(rest, "using"), ",").forEach(option -> expression(after(option, "=", ":=")));
    }

    private void open(List<Token> rest) {
        if (find(rest, 0, "for") < rest.size()) {
            query(after(rest, "for"));
        } else {
            expression(rest);
        }
    }

    private void expression(List<Token> expression) {
        if (!expression.isEmpty()) {
            statements.add("SELECT " + textOf(expression));
        }
    }

    private void query(List<Token> query) {
        if (query.isEmpty()) {
            return;
        }
        List<Token> before = query;
        List<Token> after = List.of();
        for (int i = 1; i < query.size(); i++) {
            if (query.get(i).is("into") && !isAny(query.get(i - 1), "insert", "merge")) {
                int end = endOfTargets(query, i + 1);
                targets(query.subList(i + 1, end));
                before = query.subList(0, i);
                after = query.subList(end, query.size());
                break;
            }
        }
        if (query.getFirst().is("execute")) {
            execute(Stream.concat(before.stream(), after.stream()).skip(1).toList());
            return;
        }
        if (query.getFirst().is("call")) {
            // Its arguments may be OUT parameters.
            targets(query);
        }
        statements.add(textOf(before) + " " + textOf(after));
    }

    private void execute(List<Token> rest) {
        if (rest.size() != 1 || rest.getFirst().kind() != Token.Kind.STRING) {
            if (rest.size() == 1 && rest.getFirst().isName()) {
                executed.add(rest.getFirst().text());
            } else if (isDefinition(rest)) {
                buildsDefinitions = true;
            } else {
                unreadable = "runs dynamic SQL";
            }
            expression(rest.subList(0, find(rest, 0, "using")));
            return;
        }
        // A name in the string is never a variable.
        anyMayChange = true;
        Lexer.split(rest.getFirst().stringValue(true), true).forEach(source -> statements.add(source.text()));
    }

    /** Whether dynamic SQL starts as DDL, and none of its constant parts could make it more than that. */
    private static boolean isDefinition(List<Token> sql) {
        int head = sql.size() > 2 && sql.getFirst().is("format") ? 2 : 0;
        List<String> parts = sql.stream()
                .filter(token -> token.kind() == Token.Kind.STRING)
                .map(token -> token.stringValue(true))
                .toList();
        return head < sql.size()
                && sql.get(head).kind() == Token.Kind.STRING
                && DEFINITION.matcher(parts.getFirst()).lookingAt()
                && parts.stream()
                        .noneMatch(part -> MORE_THAN_DEFINITION.matcher(part).find());
    }

    private static int endOfTargets(List<Token> query, int start) {
        int end = start < query.size() && query.get(start).is("strict") ? start + 2 : start + 1;
        while (end < query.size() && isAny(query.get(end), ".", ",")) {
            end += 2;
        }
        return Math.min(end, query.size());
    }

    /** Takes every name among the tokens, with what qualifies it, to be assigned. */
    private void targets(List<Token> names) {
        List<String> path = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            Token token = names.get(i);
            if (token.isName() || token.kind() == Token.Kind.PARAMETER) {
                path.add(token.isName() ? token.text() : "$" + token.text());
                if (i + 1 == names.size() || !names.get(i + 1).is(".")) {
                    assigned.add(List.copyOf(path));
                    unknownText.add(path.getLast());
                    path.clear();
                }
            }
        }
    }

    /** The tokens before the next of these marks, which is skipped. */
    private List<Token> until(String... marks) {
        int start = Math.min(at, tokens.size());
        int end = find(tokens, start, marks);
        at = end + 1;
        return tokens.subList(start, end);
    }

    private static List<Token> after(List<Token> tokens, String... marks) {
        return tokens.subList(Math.min(find(tokens, 0, marks) + 1, tokens.size()), tokens.size());
    }

    private static List<List<Token>> split(List<Token> tokens, String... marks) {
        List<List<Token>> parts = new ArrayList<>();
        for (int start = 0; start < tokens.size(); ) {
            int end = find(tokens, start, marks);
            parts.add(tokens.subList(start, end));
            start = end + 1;
        }
        return parts;
    }

    /** The first of the marks outside brackets, or the end. */
    private static int find(List<Token> tokens, int start, String... marks) {
        int depth = 0;
        for (int i = start; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            if (depth == 0 && isAny(token, marks)) {
                return i;
            }
            depth += isAny(token, "(", "[") ? 1 : isAny(token, ")", "]") ? -1 : 0;
        }
        return tokens.size();
    }

    private static boolean isAny(Token token, String... marks) {
        return Arrays.stream(marks).anyMatch(token::is);
    }

    private String textOf(List<Token> run) {
        return run.isEmpty()
                ? ""
                : text.substring(run.getFirst().start(), run.getLast().end());
    }
}
