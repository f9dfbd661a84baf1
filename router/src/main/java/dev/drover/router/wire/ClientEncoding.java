package dev.drover.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Map.entry;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Locale;
import java.util.Map;

/** The client encodings that Java reads as PostgreSQL does. Keys are hashed after decoding, so "nearly" won't do. */
public final class ClientEncoding {
    private static final Map<String, String> CHARSETS = Map.ofEntries(
            entry("UTF8", "UTF-8"),
            entry("UNICODE", "UTF-8"),
            // A UTF8 server converts nothing for SQL_ASCII, and accepts only valid UTF-8.
            entry("SQLASCII", "UTF-8"),
            entry("LATIN1", "ISO-8859-1"),
            entry("LATIN2", "ISO-8859-2"),
            entry("LATIN3", "ISO-8859-3"),
            entry("LATIN4", "ISO-8859-4"),
            entry("LATIN5", "ISO-8859-9"),
            entry("LATIN7", "ISO-8859-13"),
            entry("LATIN9", "ISO-8859-15"),
            entry("LATIN10", "ISO-8859-16"),
            entry("ISO88591", "ISO-8859-1"),
            entry("ISO88595", "ISO-8859-5"),
            entry("ISO88596", "ISO-8859-6"),
            entry("ISO88597", "ISO-8859-7"),
            entry("ISO88598", "ISO-8859-8"),
            entry("KOI8R", "KOI8-R"),
            entry("KOI8U", "KOI8-U"),
            entry("WIN866", "IBM866"),
            entry("WIN1250", "windows-1250"),
            entry("WIN1251", "windows-1251"),
            entry("WIN1252", "windows-1252"),
            entry("WIN1253", "windows-1253"),
            entry("WIN1254", "windows-1254"),
            entry("WIN1255", "windows-1255"),
            entry("WIN1256", "windows-1256"),
            entry("WIN1257", "windows-1257"),
            entry("WIN1258", "windows-1258"));

    private static final char REPLACEMENT = '\uFFFD';

    private ClientEncoding() {}

    /** The charset for one of PostgreSQL's encoding names, in any of its spellings. */
    public static Charset charset(String name) {
        String charset = CHARSETS.get(name.toUpperCase(Locale.ROOT).replaceAll("[^A-Z0-9]", ""));
        if (charset == null) {
            throw SqlError.refusal(
                    "read text in encoding \"" + name + "\"",
                    "It reads UTF8 and the common single-byte encodings.",
                    "Use UTF8.");
        }
        return Charset.forName(charset);
    }

    /** Reads a statement's text. Bytes that aren't text are an error, since the text is encoded again for shards. */
    public static String decode(byte[] bytes, Charset charset) {
        String text = new String(bytes, charset);
        if (text.indexOf(REPLACEMENT) >= 0) {
            try {
                charset.newDecoder().decode(ByteBuffer.wrap(bytes));
            } catch (CharacterCodingException e) {
                String name = charset.equals(UTF_8) ? "UTF8" : charset.name();
                throw SqlError.of(
                        SqlState.CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"" + name + "\"");
            }
        }
        return text;
    }
}
