package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Cuts SQL into statements, or into tokens. */
public final class Lexer {
    private static final int[] NO_LITERALS = {};

    private Lexer() {}

    /**
     * The statements of a string, empty ones left out. A semicolon inside parentheses or BEGIN ATOMIC ends nothing.
     *
     * @throws SqlError 42601, with a position in the whole string, for a fault such as a quote that never closes
     */
    public static List<Source> split(String sql, boolean standardConformingStrings) {
        if (sql.length() > Parser.TOKENS_IN_HEAP) {
            requireRoom(new Scanner(sql, standardConformingStrings));
        }
        Scanner scanner = new Scanner(sql, standardConformingStrings);
        List<Source> sources = new ArrayList<>(1);
        while (scanner.end() < sql.length()) {
            int offset = scanner.end();
            while (offset < sql.length() && Scanner.isSpace(sql.charAt(offset))) {
                offset++;
            }
            if (scanner.next() != Token.Kind.END && scanner.symbol() != ';') {
                sources.add(statement(sql, scanner, offset));
            }
        }
        return sources;
    }

    /** Counts first, as the literals and statements of a long string would fill the heap before the parser saw them. */
    private static void requireRoom(Scanner scanner) {
        for (int tokens = 0; scanner.next() != Token.Kind.END; tokens++) {
            if (tokens == Parser.TOKENS_IN_HEAP) {
                throw Parser.tooLong(tokens);
            }
        }
    }

    /** Reads from the scanner's current token through the statement's semicolon. */
    private static Source statement(String sql, Scanner scanner, int offset) {
        RoutineBody routine = scanner.isWord("create") ? new RoutineBody() : null;
        int[] literals = NO_LITERALS;
        int used = 0;
        int parameters = 0;
        int parentheses = 0;
        int first = scanner.start();
        int last = first;
        for (Token.Kind kind = scanner.kind(); kind != Token.Kind.END; kind = scanner.next()) {
            if (kind == Token.Kind.PUNCTUATION) {
                char symbol = scanner.symbol();
                if (symbol == '(') {
                    parentheses++;
                } else if (symbol == ')' && parentheses > 0) {
                    parentheses--;
                } else if (symbol == ';' && parentheses == 0 && (routine == null || routine.depth == 0)) {
                    break;
                }
            } else if (kind == Token.Kind.PARAMETER) {
                parameters = Math.max(parameters, scanner.parameter());
            } else if (kind == Token.Kind.NUMBER || kind == Token.Kind.STRING || kind == Token.Kind.BITS) {
                if (used == literals.length) {
                    literals = Arrays.copyOf(literals, Math.max(4 * Source.STRIDE, 2 * used));
                }
                literals[used++] = scanner.start() - offset;
                literals[used++] = scanner.end() - offset;
                literals[used++] = scanner.literalCode();
            }
            if (routine != null && parentheses == 0) {
                routine.see(scanner);
            }
            last = scanner.end();
        }
        int end = scanner.start();
        while (end > last && Scanner.isSpace(sql.charAt(end - 1))) {
            end--;
        }
        return new Source(
                sql.substring(offset, end),
                offset,
                new Span(first - offset, last - offset),
                literals,
                used / Source.STRIDE,
                parameters,
                scanner.standardStrings());
    }

    /** Every token of SQL or PL/pgSQL, without comments and without an END token. Fails as {@link #split} does. */
    public static List<Token> tokens(String sql, boolean standardConformingStrings) {
        Scanner scanner = new Scanner(sql, standardConformingStrings);
        List<Token> tokens = new ArrayList<>();
        while (scanner.next() != Token.Kind.END) {
            if (tokens.size() == Parser.TOKENS_IN_HEAP) {
                throw Parser.tooLong(tokens.size());
            }
            tokens.add(token(sql, scanner.kind(), scanner.start(), scanner.end()));
        }
        return tokens;
    }

    public static List<Token> tokens(Source source) {
        return tokens(source.text(), source.standardConformingStrings());
    }

    static Token token(String sql, Token.Kind kind, int start, int end) {
        String raw = sql.substring(start, end);
        String text = switch (kind) {
            case WORD -> Identifiers.fold(raw);
            case QUOTED_NAME -> Identifiers.truncate(Constants.quotedName(raw));
            case PARAMETER -> raw.substring(1);
            case OPERATOR -> raw.equals("!=") ? "<>" : raw;
            case STRING, BITS, NUMBER, PUNCTUATION, END -> raw;
        };
        return new Token(kind, start, end, text);
    }

    /** Follows BEGIN ATOMIC in a CREATE. Its END stands where a statement would start, which no other END does. */
    private static final class RoutineBody {
        private int depth;
        private int seen;
        private boolean routine;
        private boolean afterBegin;
        private boolean atStatement;

        void see(Scanner scanner) {
            seen++;
            if (seen == 2 || seen == 4) {
                routine |= scanner.isWord("function") || scanner.isWord("procedure");
            }
            boolean opens = routine && depth == 0 && afterBegin && scanner.isWord("atomic");
            if (opens) {
                depth++;
            } else if (atStatement && scanner.isWord("end")) {
                depth--;
            }
            afterBegin = scanner.isWord("begin");
            atStatement = opens || scanner.symbol() == ';';
        }
    }
}
