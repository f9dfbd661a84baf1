package dev.drover.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Key;
import io.netty.buffer.ByteBuf;
import java.util.Arrays;
import java.util.List;

/** The text format, in which a backslash escapes whatever follows it. */
final class TextReader extends LineReader {
    private static final String ESCAPE_LETTERS = "bfnrtv";
    private static final String ESCAPED_CHARACTERS = "\b\f\n\r\t\u000b";

    /** A numeric escape gives a byte of UTF-8, whatever the encoding of the data around it. */
    private boolean hasEscapedHighByte;

    private boolean hasPlainHighByte;

    TextReader(List<KeyField> placing, CopyOptions options, int serverVersion) {
        super(placing, options, serverVersion, (byte) '\\');
    }

    @Override
    boolean next(int limit, boolean last) {
        int at = skipPlain(end, limit);
        while (at < limit) {
            byte found = bytes[at];
            if (found == '\n' || found == '\r') {
                return endLine(at, limit, last);
            }
            if (found == '\\' && at + 1 < limit) {
                if (bytes[at + 1] == '.') {
                    return (last || at + 4 <= limit) && endMarker(at, limit);
                }
                at += encoding.startsPair(bytes[at + 1]) ? 1 : 0;
            }
            at = skipPlain(at + 2, limit);
        }
        return last && endData(limit);
    }

    private boolean endMarker(int at, int limit) {
        MarkerFault fault = markerFault(at + 2, limit);
        if (fault != null) {
            throw badMarker(fault);
        }
        if (strictMarker && at > end) {
            throw badMarker(MarkerFault.TRAILING_DATA);
        }
        return endData(at);
    }

    @Override
    SqlError strayEnding(String character, String escape) {
        return malformed("literal " + character + " found in data")
                .with(SqlError.HINT, "Use \"" + escape + "\" to represent " + character + ".");
    }

    @Override
    int readField(int from) {
        valueLength = 0;
        hasEscapedHighByte = false;
        hasPlainHighByte = false;
        int at = from;
        while (at < contentEnd && bytes[at] != delimiter) {
            if (bytes[at] != '\\') {
                at = readCharacter(at);
            } else if (at + 1 < contentEnd) {
                at = readEscape(at + 1);
            } else {
                // A backslash at the very end of the data is no part of the field.
                break;
            }
        }
        return at;
    }

    private int readCharacter(int at) {
        append(bytes[at]);
        if (bytes[at] < 0) {
            hasPlainHighByte = true;
            if (encoding.startsPair(bytes[at]) && at + 1 < contentEnd) {
                append(bytes[at + 1]);
                return at + 2;
            }
        }
        return at + 1;
    }

    private int readEscape(int at) {
        if (digit(at, 8) >= 0) {
            return readNumber(at, 8, 3);
        }
        if (bytes[at] == 'x' && digit(at + 1, 16) >= 0) {
            return readNumber(at + 1, 16, 2);
        }
        int letter = ESCAPE_LETTERS.indexOf(bytes[at]);
        if (letter < 0) {
            return readCharacter(at);
        }
        append(ESCAPED_CHARACTERS.charAt(letter));
        return at + 1;
    }

    private int readNumber(int from, int radix, int maxDigits) {
        int number = 0;
        int at = from;
        for (; at < from + maxDigits && digit(at, radix) >= 0; at++) {
            number = number * radix + digit(at, radix);
        }
        hasEscapedHighByte |= (byte) number < 0;
        append(number);
        return at;
    }

    private int digit(int at, int radix) {
        return at < contentEnd && bytes[at] > 0 ? Character.digit(bytes[at], radix) : -1;
    }

    @Override
    Key valueOf(KeyField key) {
        if (fieldIs(nullMarker)) {
            return Key.NULL;
        }
        if (hasEscapedHighByte && hasPlainHighByte && !encoding.charset().equals(UTF_8)) {
            throw SqlError.refusal(
                    "read a key that has both numeric escapes and characters that aren't UTF8",
                    "The escapes stand for bytes of UTF8, so the key is in two encodings.",
                    "Write each character of the key the same way.");
        }
        return key.reader().ofTextFormat(value, 0, valueLength, hasEscapedHighByte ? UTF_8 : encoding.charset());
    }

    @Override
    void writeField(ByteBuf out, byte[] field) {
        boolean looksLikeMarker = Arrays.equals(field, nullMarker) || Arrays.equals(field, defaultMarker);
        for (int i = 0; i < field.length; i++) {
            byte each = field[i];
            if (encoding.startsPair(each)) {
                out.writeByte(each).writeByte(field[++i]);
            } else if (each >= 0 && (looksLikeMarker || each < ' ' || each == '\\' || each == delimiter)) {
                out.writeByte('\\').writeByte('0' + (each >> 6));
                out.writeByte('0' + (each >> 3 & 7)).writeByte('0' + (each & 7));
            } else {
                out.writeByte(each);
            }
        }
    }
}
