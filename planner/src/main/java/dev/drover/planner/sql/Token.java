package dev.drover.planner.sql;

/**
 * One token of SQL or PL/pgSQL.
 *
 * @param text a word folded to lower case, a quoted name without its quotes (both truncated), a parameter's number, a
 *     symbol, or a literal as written
 */
public record Token(Kind kind, int start, int end, String text) {
    public enum Kind {
        /** A keyword or a name without quotes. */
        WORD,
        QUOTED_NAME,
        STRING,
        BITS,
        NUMBER,
        PARAMETER,
        OPERATOR,
        /** One of {@code ( ) [ ] , ; . .. : :: := =>}, or a character that SQL has no use for. */
        PUNCTUATION,
        END
    }

    /** Whether this is the given keyword (in lower case) or symbol. */
    public boolean is(String wordOrSymbol) {
        return kind != Kind.QUOTED_NAME && kind != Kind.PARAMETER && text.equals(wordOrSymbol);
    }

    public boolean isName() {
        return kind == Kind.WORD || kind == Kind.QUOTED_NAME;
    }

    public Span span() {
        return new Span(start, end);
    }

    /** The value of a STRING. */
    public String stringValue(boolean standardConformingStrings) {
        return Constants.value(text, LiteralKind.STRING, standardConformingStrings);
    }
}
