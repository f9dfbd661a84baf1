package dev.drover.planner.placement;

import java.math.BigInteger;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Reads a key as a client spelled it. Every method answers {@link Key#UNSURE} unless it is certain how
 * PostgreSQL reads the spelling, or certain that PostgreSQL rejects it.
 *
 * @param maxChars the n of a varchar(n) that the value is stored in, which may cut it short; else {@link #UNLIMITED}
 */
public record KeyReader(KeyType type, int maxChars) {
    public static final int UNLIMITED = Integer.MAX_VALUE;

    private static final int UUID_BYTES = 16;

    /** For values that a key is compared with. A key column's own reader is for values stored in it. */
    public static KeyReader comparing(KeyType type) {
        return new KeyReader(type, UNLIMITED);
    }

    /** A string constant, a scope's key or other text, as the key type's input function reads it. */
    public Key ofString(String value) {
        byte[] bytes = value.getBytes(StandardCharsets.UTF_8);
        return ofTextFormat(bytes, 0, bytes.length, StandardCharsets.UTF_8);
    }

    /** Text that was decoded from the client's encoding. */
    public Key ofString(String value, Charset decodedFrom) {
        return decodesAsPostgres(decodedFrom) || value.chars().allMatch(c -> c < 0x80) ? ofString(value) : Key.UNSURE;
    }

    /** A text-format parameter, or a COPY field after its quotes and escapes are undone. */
    public Key ofTextFormat(byte[] bytes, int offset, int length, Charset charset) {
        return switch (type) {
            case INTEGER -> decimal(bytes, offset, offset + length);
            case UUID -> uuid(bytes, offset, offset + length);
            case TEXT -> text(bytes, offset, length, charset);
            case DATE, TIMESTAMP, TIMESTAMPTZ ->
                Times.read(type, new String(bytes, offset, length, StandardCharsets.ISO_8859_1));
        };
    }

    /** A binary-format value whose type is of the key's family. */
    public Key ofBinaryFormat(byte[] bytes, int offset, int length, Charset charset) {
        return switch (type) {
            case INTEGER -> bigEndian(bytes, offset, length);
            case UUID -> length == UUID_BYTES ? Key.of(bytes, offset, length) : Key.UNSURE;
            case TEXT -> text(bytes, offset, length, charset);
            case DATE -> length == Integer.BYTES ? bigEndian(bytes, offset, length) : Key.UNSURE;
            case TIMESTAMP, TIMESTAMPTZ -> length == Long.BYTES ? bigEndian(bytes, offset, length) : Key.UNSURE;
        };
    }

    /** The least or the greatest key that an unsure spelling can mean: a time without its zone has such bounds. */
    public Key bound(String value, boolean greatest) {
        Key local = type == KeyType.TIMESTAMPTZ ? Times.read(KeyType.TIMESTAMP, value) : Key.UNSURE;
        return local.isValue() && Math.abs(local.number()) < Long.MAX_VALUE / 2
                ? Key.of(local.number() + (greatest ? Times.WIDEST_OFFSET_MICROS : -Times.WIDEST_OFFSET_MICROS))
                : Key.UNSURE;
    }

    /** One spelling for each key, so that keys can be compared; null if the spelling isn't certain. */
    public @Nullable String canonical(String value) {
        Key key = ofString(value);
        return key.isValue() ? key.canonical(type) : null;
    }

    /** A binary-format value of the key's family as text. */
    public String spell(byte[] value, Charset charset) {
        return switch (type) {
            case INTEGER -> value.length == 0 || value.length > Long.BYTES ? "" : new BigInteger(value).toString();
            case UUID -> HexFormat.of().formatHex(value);
            case TEXT -> new String(value, charset);
            case DATE, TIMESTAMP, TIMESTAMPTZ -> {
                Key key = ofBinaryFormat(value, 0, value.length, charset);
                yield key.isValue() ? Times.spell(type, key.number()) : "";
            }
        };
    }

    private static Key bigEndian(byte[] bytes, int offset, int length) {
        if (length != Short.BYTES && length != Integer.BYTES && length != Long.BYTES) {
            return Key.UNSURE;
        }
        long value = bytes[offset];
        for (int i = 1; i < length; i++) {
            value = value << 8 | (bytes[offset + i] & 0xff);
        }
        return Key.of(value);
    }

    private static Key decimal(byte[] bytes, int start, int limit) {
        int at = start;
        int end = limit;
        while (at < end && bytes[at] == ' ') {
            at++;
        }
        while (at < end && bytes[end - 1] == ' ') {
            end--;
        }
        boolean negative = at < end && bytes[at] == '-';
        if (negative || (at < end && bytes[at] == '+')) {
            at++;
        }
        if (at == end) {
            return Key.UNSURE;
        }
        // Counting downwards reaches the lowest bigint.
        long value = 0;
        for (; at < end; at++) {
            int digit = bytes[at] - '0';
            if (digit < 0 || digit > 9 || value < Long.MIN_VALUE / 10 || value * 10 < Long.MIN_VALUE + digit) {
                return Key.UNSURE;
            }
            value = value * 10 - digit;
        }
        return negative || value != Long.MIN_VALUE ? Key.of(negative ? value : -value) : Key.UNSURE;
    }

    private static Key uuid(byte[] bytes, int start, int limit) {
        boolean braces = limit - start > 2 && bytes[start] == '{' && bytes[limit - 1] == '}';
        int at = braces ? start + 1 : start;
        int end = braces ? limit - 1 : limit;
        byte[] value = new byte[UUID_BYTES];
        for (int i = 0; i < UUID_BYTES; i++) {
            if (i > 0 && i % 2 == 0 && at < end && bytes[at] == '-') {
                at++;
            }
            if (end - at < 2 || !HexFormat.isHexDigit(bytes[at]) || !HexFormat.isHexDigit(bytes[at + 1])) {
                return Key.UNSURE;
            }
            value[i] = (byte) (HexFormat.fromHexDigit(bytes[at]) << 4 | HexFormat.fromHexDigit(bytes[at + 1]));
            at += 2;
        }
        return at == end ? Key.of(value, 0, UUID_BYTES) : Key.UNSURE;
    }

    private Key text(byte[] bytes, int offset, int length, Charset charset) {
        if (!charset.equals(StandardCharsets.UTF_8)) {
            for (int i = offset; i < offset + length; i++) {
                if (bytes[i] < 0) {
                    return decodesAsPostgres(charset)
                            ? ofString(new String(bytes, offset, length, charset))
                            : Key.UNSURE;
                }
            }
        }
        // PostgreSQL drops the characters past a varchar's length if they are spaces, and fails otherwise.
        int kept = length;
        if (length > maxChars) {
            int chars = 0;
            for (kept = 0; kept < length; kept++) {
                boolean startsCharacter = (bytes[offset + kept] & 0xc0) != 0x80;
                if (startsCharacter && ++chars > maxChars) {
                    break;
                }
            }
        }
        return Key.of(bytes, offset, kept);
    }

    /** Java's tables for the multi-byte encodings differ from PostgreSQL's in a few characters. */
    private static boolean decodesAsPostgres(Charset charset) {
        return charset.equals(StandardCharsets.UTF_8) || charset.equals(StandardCharsets.ISO_8859_1);
    }
}
