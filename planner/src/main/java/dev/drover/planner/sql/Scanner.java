package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;

/** Steps from token to token by PostgreSQL's lexical rules, without allocating. */
final class Scanner {
    private static final String OPERATOR_CHARS = "+-*/<>=~!@#%^&|`?";

    /** Those that no operator of standard SQL has. */
    private static final int FIRST_NONSTANDARD = OPERATOR_CHARS.indexOf('~');

    private final String sql;
    private final boolean standardStrings;
    private Token.Kind kind = Token.Kind.END;
    private LiteralKind literalKind = LiteralKind.STRING;
    private int start;
    private int end;

    /** Up to here lie signs that were cut off an operator; each is a token, and needs no second look. */
    private int signsEnd;

    Scanner(String sql, boolean standardStrings) {
        this.sql = sql;
        this.standardStrings = standardStrings;
    }

    Token.Kind kind() {
        return kind;
    }

    int start() {
        return start;
    }

    int end() {
        return end;
    }

    boolean standardStrings() {
        return standardStrings;
    }

    /** The current literal's place in {@link LiteralKind#values()}. */
    @SuppressWarnings("EnumOrdinal")
    int literalCode() {
        return literalKind.ordinal();
    }

    /** The first char of punctuation, or else NUL. */
    char symbol() {
        return kind == Token.Kind.PUNCTUATION ? sql.charAt(start) : '\0';
    }

    boolean isWord(String word) {
        return kind == Token.Kind.WORD && end - start == word.length() && hasWord(start, word);
    }

    int parameter() {
        return (int) Constants.integer(sql, start + 1, end);
    }

    Token.Kind next() {
        start = skipBlanks(end);
        kind = start == sql.length() ? token(Token.Kind.END, start) : scan(sql.charAt(start));
        return kind;
    }

    private Token.Kind scan(char c) {
        if (isNameStart(c)) {
            char second = at(start + 1);
            return second == '\'' || second == '&' ? prefixed(c, second) : token(Token.Kind.WORD, nameEnd(start));
        }
        return switch (c) {
            case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9' -> number();
            case '(', ')', ',', ';' -> token(Token.Kind.PUNCTUATION, start + 1);
            case '\'' -> string(stringEnd(start, !standardStrings, true));
            case '"' -> token(Token.Kind.QUOTED_NAME, quotedNameEnd(start));
            case '$' -> dollar();
            case '.' -> isDigit(at(start + 1)) ? number() : punctuation(at(start + 1) == '.');
            case ':' -> punctuation(at(start + 1) == ':' || at(start + 1) == '=');
            case '\0' -> throw error("syntax error", start);
            default -> OPERATOR_CHARS.indexOf(c) >= 0 ? operator() : punctuation(false);
        };
    }

    private Token.Kind token(Token.Kind found, int tokenEnd) {
        end = tokenEnd;
        return found;
    }

    private Token.Kind punctuation(boolean twoChars) {
        return token(Token.Kind.PUNCTUATION, start + (twoChars ? 2 : 1));
    }

    private Token.Kind string(int tokenEnd) {
        literalKind = LiteralKind.STRING;
        return token(Token.Kind.STRING, tokenEnd);
    }

    private Token.Kind prefixed(char first, char second) {
        if (second == '\'' && (first == 'e' || first == 'E')) {
            return string(stringEnd(start + 1, true, true));
        }
        if (second == '\'' && "bBxX".indexOf(first) >= 0) {
            literalKind = LiteralKind.BIT;
            return token(Token.Kind.BITS, stringEnd(start + 1, false, false));
        }
        if (second == '&' && (first == 'u' || first == 'U')) {
            if (at(start + 2) == '\'') {
                return string(uescapeEnd(stringEnd(start + 2, false, true)));
            }
            if (at(start + 2) == '"') {
                return token(Token.Kind.QUOTED_NAME, uescapeEnd(quotedNameEnd(start + 2)));
            }
        }
        return token(Token.Kind.WORD, nameEnd(start));
    }

    /** Takes in a following {@code UESCAPE 'c'}. */
    private int uescapeEnd(int from) {
        int word = skipBlanks(from);
        int wordEnd = word + "uescape".length();
        if (!hasWord(word, "uescape") || nameEnd(word) != wordEnd) {
            return from;
        }
        int quote = skipBlanks(wordEnd);
        if (at(quote) == '\'') {
            return stringEnd(quote, !standardStrings, true);
        }
        if (hasWord(quote, "e") && at(quote + 1) == '\'') {
            return stringEnd(quote + 1, true, true);
        }
        int dollarEnd = at(quote) == '$' ? dollarQuoteEnd(quote) : -1;
        if (dollarEnd < 0) {
            throw error("UESCAPE must be followed by a simple string literal", wordEnd);
        }
        return dollarEnd;
    }

    private int stringEnd(int quote, boolean backslashes, boolean doubledQuotes) {
        int i = quote + 1;
        while (i < sql.length()) {
            char c = sql.charAt(i++);
            if (c == '\\' && backslashes) {
                i++;
            } else if (c == '\'') {
                int resumed = doubledQuotes && at(i) == '\'' ? i : continuation(sql, i);
                if (resumed < 0) {
                    return i;
                }
                i = resumed + 1;
            }
        }
        throw error("unterminated quoted string", sql.length());
    }

    /** The quote with which a string goes on after a line break, or -1. */
    static int continuation(String sql, int from) {
        boolean lineBreak = false;
        int i = from;
        while (i < sql.length()) {
            char c = sql.charAt(i);
            if (isSpace(c)) {
                lineBreak |= c == '\n' || c == '\r';
                i++;
            } else if (sql.startsWith("--", i)) {
                i = lineEnd(sql, i);
            } else {
                return lineBreak && c == '\'' ? i : -1;
            }
        }
        return -1;
    }

    int quotedNameEnd(int quote) {
        int close = sql.indexOf('"', quote + 1);
        while (close >= 0 && at(close + 1) == '"') {
            close = sql.indexOf('"', close + 2);
        }
        if (close < 0) {
            throw error("unterminated quoted identifier", sql.length());
        }
        if (close == quote + 1) {
            throw error("zero-length delimited identifier", close + 1);
        }
        return close + 1;
    }

    private Token.Kind dollar() {
        int i = start + 1;
        while (isDigit(at(i))) {
            i++;
        }
        if (i > start + 1) {
            if (isNameStart(at(i))) {
                throw error("trailing junk after parameter", nameEnd(i));
            }
            long number = Constants.integer(sql, start + 1, i);
            if (number < 0 || number > Integer.MAX_VALUE) {
                throw error("parameter number too large", i);
            }
            return token(Token.Kind.PARAMETER, i);
        }
        int quoteEnd = dollarQuoteEnd(start);
        return quoteEnd < 0 ? punctuation(false) : string(quoteEnd);
    }

    /** -1 if the dollar sign opens no quote. */
    private int dollarQuoteEnd(int dollar) {
        int i = dollar + 1;
        while (isNameStart(at(i)) || (i > dollar + 1 && isDigit(at(i)))) {
            i++;
        }
        if (at(i) != '$') {
            return -1;
        }
        int tagLength = i + 1 - dollar;
        for (i = sql.indexOf('$', i + 1); i >= 0; i = sql.indexOf('$', i + 1)) {
            if (sql.regionMatches(i, sql, dollar, tagLength)) {
                return i + tagLength;
            }
        }
        throw error("unterminated dollar-quoted string", sql.length());
    }

    private Token.Kind number() {
        int radix = Constants.radix(sql, start, sql.length());
        int i = digitsEnd(radix == 10 ? start : start + 2, radix);
        if (radix != 10 && i == start + 2) {
            throw error("trailing junk after numeric literal", nameEnd(start));
        }
        int integerEnd = i;
        if (radix == 10 && at(i) == '.' && at(i + 1) != '.') {
            i = isDigit(at(i + 1)) ? digitsEnd(i + 1, 10) : i + 1;
        }
        if (radix == 10 && (at(i) == 'e' || at(i) == 'E')) {
            int digits = at(i + 1) == '+' || at(i + 1) == '-' ? i + 2 : i + 1;
            i = isDigit(at(digits)) ? digitsEnd(digits, 10) : i;
        }
        if (isNameStart(at(i))) {
            throw error("trailing junk after numeric literal", nameEnd(i));
        }
        long value = i == integerEnd ? Constants.integer(sql, start, i) : -1;
        literalKind = value < 0 ? LiteralKind.NUMERIC : value > Integer.MAX_VALUE ? LiteralKind.INT8 : LiteralKind.INT4;
        return token(Token.Kind.NUMBER, i);
    }

    private int digitsEnd(int from, int radix) {
        int i = from;
        while (Constants.digit(at(at(i) == '_' ? i + 1 : i), radix) >= 0) {
            i++;
        }
        return i;
    }

    private Token.Kind operator() {
        if (start < signsEnd) {
            return token(Token.Kind.OPERATOR, start + 1);
        }
        boolean standard = true;
        int i = start;
        while (OPERATOR_CHARS.indexOf(at(i)) >= 0 && !startsComment(i)) {
            standard &= OPERATOR_CHARS.indexOf(at(i)) < FIRST_NONSTANDARD;
            i++;
        }
        signsEnd = i;
        // So that "a<-1" compares with a negative number.
        while (standard && i > start + 1 && (at(i - 1) == '+' || at(i - 1) == '-')) {
            i--;
        }
        boolean arrow = i == start + 2 && sql.startsWith("=>", start);
        return token(arrow ? Token.Kind.PUNCTUATION : Token.Kind.OPERATOR, i);
    }

    private boolean startsComment(int i) {
        char c = at(i);
        return (c == '-' && at(i + 1) == '-') || (c == '/' && at(i + 1) == '*');
    }

    private int skipBlanks(int from) {
        int i = from;
        while (true) {
            char c = at(i);
            if (isSpace(c)) {
                i++;
            } else if (startsComment(i)) {
                i = c == '-' ? lineEnd(sql, i) : blockCommentEnd(i);
            } else {
                return i;
            }
        }
    }

    private static int lineEnd(String sql, int from) {
        int i = from;
        while (i < sql.length() && sql.charAt(i) != '\n' && sql.charAt(i) != '\r') {
            i++;
        }
        return i;
    }

    private int blockCommentEnd(int from) {
        int depth = 0;
        int i = from;
        while (i < sql.length()) {
            int step = sql.startsWith("/*", i) ? 1 : sql.startsWith("*/", i) ? -1 : 0;
            depth += step;
            i += step == 0 ? 1 : 2;
            if (depth == 0) {
                return i;
            }
        }
        start = from;
        throw error("unterminated /* comment", sql.length());
    }

    private int nameEnd(int from) {
        int i = from;
        for (char c = at(i); isNameStart(c) || isDigit(c) || c == '$'; c = at(i)) {
            i++;
        }
        return i;
    }

    private boolean hasWord(int from, String word) {
        for (int i = 0; i < word.length(); i++) {
            if ((at(from + i) | 0x20) != word.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    private char at(int i) {
        return i < sql.length() ? sql.charAt(i) : '\0';
    }

    private SqlError error(String message, int nearEnd) {
        return syntaxError(message, sql, new Span(start, nearEnd));
    }

    /** An error worded as PostgreSQL's parser words it. Its position counts characters, from 1. */
    static SqlError syntaxError(String message, String sql, Span near) {
        String where = near.start() == sql.length()
                ? " at end of input"
                : " at or near \"" + sql.substring(near.start(), near.end()) + '"';
        return SqlError.of(SqlState.SYNTAX_ERROR, message + where)
                .with(SqlError.POSITION, Integer.toString(sql.codePointCount(0, near.start()) + 1));
    }

    private static boolean isNameStart(char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
    }

    static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }

    static boolean isSpace(char c) {
        return c == ' ' || (c >= '\t' && c <= '\r');
    }
}
