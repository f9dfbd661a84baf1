package dev.drover.router.copy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.sql.Quote;
import dev.drover.router.wire.ClientEncoding;
import java.nio.charset.Charset;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The little that splitting needs to know about the encoding of COPY data. PostgreSQL does the converting.
 *
 * @param name PostgreSQL's name for it, or null for the client's encoding
 * @param charset how keys are read; US-ASCII where only PostgreSQL can read the other characters
 */
record CopyEncoding(@Nullable String name, Charset charset, Pairs pairs) {
    /** Which bytes start a character whose second byte may look like a delimiter, a quote or a backslash. */
    enum Pairs {
        NONE,
        ALL_HIGH_BYTES,
        SHIFT_JIS
    }

    static CopyEncoding ofClient(Charset charset) {
        return new CopyEncoding(null, charset, Pairs.NONE);
    }

    static CopyEncoding named(String name) {
        return switch (name.toUpperCase(Locale.ROOT).replaceAll("[^A-Z0-9]", "")) {
            case "UTF8", "UNICODE", "SQLASCII" -> new CopyEncoding("UTF8", UTF_8, Pairs.NONE);
            case "LATIN1", "ISO88591" -> new CopyEncoding(name, ISO_8859_1, Pairs.NONE);
            case "SJIS", "SHIFTJIS", "MSKANJI", "WIN932", "WINDOWS932", "SHIFTJIS2004" ->
                new CopyEncoding(name, US_ASCII, Pairs.SHIFT_JIS);
            case "BIG5",
                    "WIN950",
                    "WINDOWS950",
                    "GBK",
                    "WIN936",
                    "WINDOWS936",
                    "GB18030",
                    "UHC",
                    "WIN949",
                    "WINDOWS949" -> new CopyEncoding(name, US_ASCII, Pairs.ALL_HIGH_BYTES);
            default -> new CopyEncoding(name, US_ASCII, Pairs.NONE);
        };
    }

    boolean startsPair(byte first) {
        return switch (pairs) {
            case NONE -> false;
            case ALL_HIGH_BYTES -> first < 0;
            // The bytes between these are half-width katakana.
            case SHIFT_JIS -> first < (byte) 0xa1 || (first > (byte) 0xdf && first < 0);
        };
    }

    String sql() {
        return name == null ? "pg_catalog.pg_client_encoding()" : Quote.literal(name);
    }

    /** A charset for all of its characters, or a refusal. */
    Charset wholeCharset() {
        return name == null ? charset : ClientEncoding.charset(name);
    }

    byte[] encode(String text) {
        return text.getBytes(US_ASCII.newEncoder().canEncode(text) ? US_ASCII : wholeCharset());
    }
}
