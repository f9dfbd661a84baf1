package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The text of one statement, and where its literals are. Literals are numbered from 0 in the order of the text. */
public final class Source {
    /** The ints that describe one literal: its start, its end and its kind. */
    static final int STRIDE = 3;

    private static final LiteralKind[] KINDS = LiteralKind.values();

    private final String text;
    private final int offset;
    private final Span body;
    private final int[] literals;
    private final int literalCount;
    private final int parameterCount;
    private final boolean standardConformingStrings;
    private @Nullable Shape shape;

    Source(
            String text,
            int offset,
            Span body,
            int[] literals,
            int literalCount,
            int parameterCount,
            boolean standardConformingStrings) {
        this.text = text;
        this.offset = offset;
        this.body = body;
        this.literals = literals;
        this.literalCount = literalCount;
        this.parameterCount = parameterCount;
        this.standardConformingStrings = standardConformingStrings;
    }

    /** The one statement in SQL that Drover wrote or that PostgreSQL printed, with standard strings. */
    public static Source of(String sql) {
        return only(sql, true);
    }

    private static Source only(String sql, boolean standardConformingStrings) {
        List<Source> sources = Lexer.split(sql, standardConformingStrings);
        if (sources.size() != 1) {
            throw SqlError.of(SqlState.SYNTAX_ERROR, "expected one statement, found " + sources.size());
        }
        return sources.getFirst();
    }

    /** A statement inside this one as a source of its own, with literals numbered from 0 again. */
    public Source slice(Span span) {
        return only(text(span), standardConformingStrings);
    }

    /** The statement with the comments around it, without its semicolon. */
    public String text() {
        return text;
    }

    public String text(Span span) {
        return text.substring(span.start(), span.end());
    }

    /** Where {@link #text()} starts in the string that was split, in chars. */
    public int offset() {
        return offset;
    }

    /** From the first token to the last. */
    public Span body() {
        return body;
    }

    public boolean hasOuterComments() {
        return !text.substring(0, body.start()).isBlank()
                || !text.substring(body.end()).isBlank();
    }

    /** The highest {@code $n}, or 0. */
    public int parameterCount() {
        return parameterCount;
    }

    public boolean standardConformingStrings() {
        return standardConformingStrings;
    }

    public int literalCount() {
        return literalCount;
    }

    public LiteralKind literalKind(int index) {
        return KINDS[literals[index * STRIDE + 2]];
    }

    /** The literal as written. */
    public String literalText(int index) {
        return text.substring(literalStart(index), literalEnd(index));
    }

    /**
     * The literal's value: a string without its quotes and escapes, a number in decimal without underscores, or bits
     * after a {@code b} or an {@code x}.
     *
     * @throws SqlError if an escape in it is invalid
     */
    public String literal(int index) {
        return Constants.value(literalText(index), literalKind(index), standardConformingStrings);
    }

    /** The value of a literal whose kind {@linkplain LiteralKind#isInteger is an integer}. */
    public long literalLong(int index) {
        return Constants.integer(text, literalStart(index), literalEnd(index));
    }

    public Shape shape() {
        Shape known = shape;
        if (known == null) {
            known = computeShape();
            shape = known;
        }
        return known;
    }

    private Shape computeShape() {
        StringBuilder key = new StringBuilder(Math.min(body.end() - body.start() + literalCount, 1024));
        int from = body.start();
        for (int i = 0; i < literalCount; i++) {
            // The scanner lets no NUL through, so a mark can't be mistaken for text.
            key.append(text, from, literalStart(i)).append('\0').append(mark(i));
            from = literalEnd(i);
        }
        return new Shape(key.append(text, from, body.end()).toString());
    }

    /** 2^31 and 2^63 get marks of their own, as a minus sign gives them a narrower type than their neighbours. */
    private char mark(int index) {
        LiteralKind kind = literalKind(index);
        return switch (kind) {
            case INT4 -> 'i';
            case INT8 -> literalLong(index) == 1L << 31 ? 'L' : 'l';
            case NUMERIC -> Constants.isTwoToThe63(text, literalStart(index), literalEnd(index)) ? 'N' : 'n';
            case STRING -> 's';
            case BIT -> 'b';
        };
    }

    int literalStart(int index) {
        return literals[index * STRIDE];
    }

    int literalEnd(int index) {
        return literals[index * STRIDE + 1];
    }

    /** The number of literals that start before an offset. */
    int literalsBefore(int position) {
        int low = 0;
        int high = literalCount;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (literalStart(middle) < position) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    @Override
    public String toString() {
        return text;
    }
}
