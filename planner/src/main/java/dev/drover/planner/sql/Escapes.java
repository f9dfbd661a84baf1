package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;

/** Decodes the escapes of {@code E'...'} and {@code U&'...'}. */
final class Escapes {
    /** Marks where two lines of a string meet, which ends an escape. No string can hold this char. */
    static final char LINE_JOIN = '\0';

    private final String text;
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private int position;
    private char highSurrogate;

    private Escapes(String text) {
        this.text = text;
    }

    static String backslashes(String text) {
        Escapes escapes = new Escapes(text + LINE_JOIN);
        while (escapes.copyUntil('\\')) {
            escapes.backslash();
        }
        return escapes.result();
    }

    static String unicode(String text, char escape) {
        Escapes escapes = new Escapes(text + LINE_JOIN);
        while (escapes.copyUntil(escape)) {
            if (escapes.skip(escape)) {
                escapes.writeByte(escape);
            } else {
                escapes.codePoint(escapes.skip('+') ? 6 : 4);
            }
        }
        return escapes.result();
    }

    /** Copies plain text, and steps over the next escape char if there is one. */
    private boolean copyUntil(char escape) {
        int found = text.indexOf(escape, position);
        int end = found < 0 ? text.length() : found;
        if (end > position) {
            requireWholeCharacter();
            String plain = text.substring(position, end).replace(String.valueOf(LINE_JOIN), "");
            bytes.writeBytes(plain.getBytes(StandardCharsets.UTF_8));
        }
        position = end + 1;
        return found >= 0;
    }

    private void backslash() {
        char c = text.charAt(position);
        int control = "bfnrtv".indexOf(c);
        if (Constants.digit(c, 8) >= 0) {
            writeByte((int) digits(8, 3));
        } else if (c == 'x' && Constants.digit(text.charAt(position + 1), 16) >= 0) {
            position++;
            writeByte((int) digits(16, 2));
        } else if (skip('u') || skip('U')) {
            codePoint(c == 'u' ? 4 : 8);
        } else if (control >= 0 || c == '\\') {
            position++;
            writeByte(control >= 0 ? "\b\f\n\r\t\013".charAt(control) : c);
        }
    }

    private boolean skip(char c) {
        boolean found = text.charAt(position) == c;
        position += found ? 1 : 0;
        return found;
    }

    private long digits(int radix, int most) {
        long value = 0;
        for (int i = 0; i < most && Constants.digit(text.charAt(position), radix) >= 0; i++) {
            value = value * radix + Constants.digit(text.charAt(position++), radix);
        }
        return value;
    }

    private void codePoint(int length) {
        int from = position;
        long value = digits(16, length);
        if (position - from < length || value == 0 || value > Character.MAX_CODE_POINT) {
            throw SqlError.of(SqlState.SYNTAX_ERROR, "invalid Unicode escape");
        }
        boolean low = value >= Character.MIN_LOW_SURROGATE && value <= Character.MAX_LOW_SURROGATE;
        if (low != (highSurrogate != 0)) {
            throw brokenPair();
        }
        if (value >= Character.MIN_HIGH_SURROGATE && value <= Character.MAX_HIGH_SURROGATE) {
            highSurrogate = (char) value;
        } else {
            int whole = low ? Character.toCodePoint(highSurrogate, (char) value) : (int) value;
            highSurrogate = 0;
            bytes.writeBytes(Character.toString(whole).getBytes(StandardCharsets.UTF_8));
        }
    }

    private void writeByte(int value) {
        requireWholeCharacter();
        if ((byte) value == 0) {
            throw notUtf8();
        }
        bytes.write(value);
    }

    private void requireWholeCharacter() {
        if (highSurrogate != 0) {
            throw brokenPair();
        }
    }

    private String result() {
        try {
            return StandardCharsets.UTF_8
                    .newDecoder()
                    .decode(ByteBuffer.wrap(bytes.toByteArray()))
                    .toString();
        } catch (CharacterCodingException e) {
            throw notUtf8();
        }
    }

    private static SqlError brokenPair() {
        return SqlError.of(SqlState.SYNTAX_ERROR, "invalid Unicode surrogate pair");
    }

    private static SqlError notUtf8() {
        return SqlError.of(SqlState.CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\"");
    }
}
