package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.math.BigInteger;

/** Works out the values of literals and quoted names that the scanner has delimited. */
final class Constants {
    /** A numeric holds 131,072 decimal digits, which is fewer than this many in any base. */
    private static final int MAX_DIGITS = 440_000;

    private Constants() {}

    static String value(String raw, LiteralKind kind, boolean standardStrings) {
        return switch (kind) {
            case INT4, INT8 -> Long.toString(integer(raw, 0, raw.length()));
            case NUMERIC -> numeric(raw.replace("_", ""));
            case BIT ->
                Character.toLowerCase(raw.charAt(0)) + unquote(raw, 1, false).text();
            case STRING -> string(raw, standardStrings);
        };
    }

    private static String numeric(String digits) {
        int radix = radix(digits, 0, digits.length());
        if (radix != 10 && digits.length() > MAX_DIGITS) {
            throw SqlError.of(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "value overflows numeric format");
        }
        return radix == 10 ? digits : new BigInteger(digits.substring(2), radix).toString();
    }

    static int radix(String text, int start, int end) {
        if (end - start < 2 || text.charAt(start) != '0') {
            return 10;
        }
        return switch (text.charAt(start + 1)) {
            case 'x', 'X' -> 16;
            case 'o', 'O' -> 8;
            case 'b', 'B' -> 2;
            default -> 10;
        };
    }

    /** -1 unless it is an ASCII digit of that base. */
    static int digit(char c, int radix) {
        return c < 0x80 ? Character.digit(c, radix) : -1;
    }

    /** -1 if the number isn't an integer that fits in a long. */
    static long integer(String text, int start, int end) {
        long negated = negatedInteger(text, start, end);
        return negated == Long.MIN_VALUE ? -1 : -negated;
    }

    static boolean isTwoToThe63(String text, int start, int end) {
        return negatedInteger(text, start, end) == Long.MIN_VALUE;
    }

    /** 1 if that isn't a long. */
    private static long negatedInteger(String text, int start, int end) {
        int radix = radix(text, start, end);
        long value = 0;
        for (int i = radix == 10 ? start : start + 2; i < end; i++) {
            char c = text.charAt(i);
            if (c != '_') {
                int digit = digit(c, radix);
                if (digit < 0 || (value < Long.MIN_VALUE / 32 && value < (Long.MIN_VALUE + digit) / radix)) {
                    return 1;
                }
                value = value * radix - digit;
            }
        }
        return value;
    }

    private static String string(String raw, boolean standardStrings) {
        return switch (raw.charAt(0)) {
            case '$' -> {
                int tagLength = raw.indexOf('$', 1) + 1;
                yield raw.substring(tagLength, raw.length() - tagLength);
            }
            case 'u', 'U' -> {
                Unquoted body = unquote(raw, 2, false);
                yield Escapes.unicode(body.text(), escapeChar(raw.substring(body.end())));
            }
            case 'e', 'E' -> Escapes.backslashes(unquote(raw, 1, true).text());
            default ->
                standardStrings
                        ? unquote(raw, 0, false).text()
                        : Escapes.backslashes(unquote(raw, 0, true).text());
        };
    }

    static String quotedName(String raw) {
        int quote = raw.indexOf('"');
        int end = new Scanner(raw, true).quotedNameEnd(quote);
        String name = raw.substring(quote + 1, end - 1).replace("\"\"", "\"");
        return quote == 0 ? name : Escapes.unicode(name, escapeChar(raw.substring(end)));
    }

    private static char escapeChar(String uescapeClause) {
        if (uescapeClause.isEmpty()) {
            return '\\';
        }
        String value = Lexer.tokens(uescapeClause, true).getLast().stringValue(true);
        char c = value.length() == 1 ? value.charAt(0) : '+';
        if (c >= 0x80 || digit(c, 16) >= 0 || "+'\"".indexOf(c) >= 0 || Scanner.isSpace(c)) {
            throw SqlError.of(SqlState.SYNTAX_ERROR, "invalid Unicode escape character");
        }
        return c;
    }

    private record Unquoted(String text, int end) {}

    /** Joins a string's lines and halves its doubled quotes. Backslash escapes stay, each within its own line. */
    private static Unquoted unquote(String raw, int quote, boolean backslashes) {
        StringBuilder out = new StringBuilder(raw.length());
        int i = quote + 1;
        while (true) {
            char c = raw.charAt(i++);
            if (c == '\\' && backslashes) {
                out.append(c).append(raw.charAt(i++));
            } else if (c != '\'') {
                out.append(c);
            } else if (raw.startsWith("'", i)) {
                out.append(raw.charAt(i++));
            } else {
                int resumed = Scanner.continuation(raw, i);
                if (resumed < 0) {
                    return new Unquoted(out.toString(), i);
                }
                if (backslashes) {
                    out.append(Escapes.LINE_JOIN);
                }
                i = resumed + 1;
            }
        }
    }
}
