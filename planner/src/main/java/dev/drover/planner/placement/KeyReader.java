package dev.drover.planner.placement;

import java.math.BigInteger;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Locale;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Finds the slot of a key as a client spelled it. Every method answers {@link Slots#UNSURE} unless it is certain how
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

    /** The slot of a string constant, a scope's key or other text, as the key type's input function reads it. */
    public int ofString(String value) {
        byte[] bytes = value.getBytes(StandardCharsets.UTF_8);
        return ofTextFormat(bytes, 0, bytes.length, StandardCharsets.UTF_8);
    }

    /** The slot of text that was decoded from the client's encoding. */
    public int ofString(String value, Charset decodedFrom) {
        return decodesAsPostgres(decodedFrom) || value.chars().allMatch(c -> c < 0x80) ? ofString(value) : Slots.UNSURE;
    }

    /** The slot of a text-format parameter, or of a COPY field after its quotes and escapes are undone. */
    public int ofTextFormat(byte[] bytes, int offset, int length, Charset charset) {
        return switch (type) {
            case INTEGER -> decimal(bytes, offset, offset + length);
            case UUID -> uuid(bytes, offset, offset + length);
            case TEXT -> text(bytes, offset, length, charset);
        };
    }

    /** The slot of a binary-format value whose type is of the key's family. */
    public int ofBinaryFormat(byte[] bytes, int offset, int length, Charset charset) {
        return switch (type) {
            case INTEGER -> bigEndian(bytes, offset, length);
            case UUID -> length == UUID_BYTES ? Slots.ofBytes(bytes, offset, length) : Slots.UNSURE;
            case TEXT -> text(bytes, offset, length, charset);
        };
    }

    /** One spelling for each key, so that keys can be compared; null if the spelling isn't certain. */
    public @Nullable String canonical(String value) {
        if (ofString(value) == Slots.UNSURE) {
            return null;
        }
        return switch (type) {
            case INTEGER -> Long.toString(Long.parseLong(value.trim()));
            case UUID -> value.replaceAll("[{}-]", "").toLowerCase(Locale.ROOT);
            case TEXT -> value;
        };
    }

    /** A binary-format value of the key's family as text. */
    public String spell(byte[] value, Charset charset) {
        return switch (type) {
            case INTEGER -> value.length == 0 || value.length > Long.BYTES ? "" : new BigInteger(value).toString();
            case UUID -> HexFormat.of().formatHex(value);
            case TEXT -> new String(value, charset);
        };
    }

    private static int bigEndian(byte[] bytes, int offset, int length) {
        if (length != Short.BYTES && length != Integer.BYTES && length != Long.BYTES) {
            return Slots.UNSURE;
        }
        long value = bytes[offset];
        for (int i = 1; i < length; i++) {
            value = value << 8 | (bytes[offset + i] & 0xff);
        }
        return Slots.ofInteger(value);
    }

    private static int decimal(byte[] bytes, int start, int limit) {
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
            return Slots.UNSURE;
        }
        // Counting downwards reaches the lowest bigint.
        long value = 0;
        for (; at < end; at++) {
            int digit = bytes[at] - '0';
            if (digit < 0 || digit > 9 || value < Long.MIN_VALUE / 10 || value * 10 < Long.MIN_VALUE + digit) {
                return Slots.UNSURE;
            }
            value = value * 10 - digit;
        }
        return negative || value != Long.MIN_VALUE ? Slots.ofInteger(negative ? value : -value) : Slots.UNSURE;
    }

    private static int uuid(byte[] bytes, int start, int limit) {
        boolean braces = limit - start > 2 && bytes[start] == '{' && bytes[limit - 1] == '}';
        int at = braces ? start + 1 : start;
        int end = braces ? limit - 1 : limit;
        byte[] value = new byte[UUID_BYTES];
        for (int i = 0; i < UUID_BYTES; i++) {
            if (i > 0 && i % 2 == 0 && at < end && bytes[at] == '-') {
                at++;
            }
            if (end - at < 2 || !HexFormat.isHexDigit(bytes[at]) || !HexFormat.isHexDigit(bytes[at + 1])) {
                return Slots.UNSURE;
            }
            value[i] = (byte) (HexFormat.fromHexDigit(bytes[at]) << 4 | HexFormat.fromHexDigit(bytes[at + 1]));
            at += 2;
        }
        return at == end ? Slots.ofBytes(value, 0, UUID_BYTES) : Slots.UNSURE;
    }

    private int text(byte[] bytes, int offset, int length, Charset charset) {
        if (!charset.equals(StandardCharsets.UTF_8)) {
            for (int i = offset; i < offset + length; i++) {
                if (bytes[i] < 0) {
                    return decodesAsPostgres(charset)
                            ? ofString(new String(bytes, offset, length, charset))
                            : Slots.UNSURE;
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
        return Slots.ofBytes(bytes, offset, kept);
    }

    /** Java's tables for the multi-byte encodings differ from PostgreSQL's in a few characters. */
    private static boolean decodesAsPostgres(Charset charset) {
        return charset.equals(StandardCharsets.UTF_8) || charset.equals(StandardCharsets.ISO_8859_1);
    }
}
