package dev.drover.acceptance.write;

import java.io.ByteArrayOutputStream;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** A random COPY FROM in text or CSV: its options, and data that is mostly well formed. */
final class CopySample {
    private static final List<List<String>> ENCODINGS = List.of(
            List.of("UTF8", "UTF-8", "é表"),
            List.of("UTF8", "UTF-8", "é表"),
            List.of("LATIN1", "ISO-8859-1", "éÿ"),
            List.of("WIN1252", "windows-1252", "é€"),
            // The second bytes of these characters are a backslash and a vertical bar.
            List.of("SJIS", "Shift_JIS", "表ポｱ"),
            List.of("GBK", "GBK", "乗亅"));

    final String table;
    final String sql;
    final byte[] data;

    private final Random random;
    private final boolean csv;
    private final char delimiter;
    private final char quote;
    private final char escape;
    private final String nullMarker;
    private final String alphabet;
    private final boolean hasDefault;
    private final boolean sloppy;

    CopySample(long seed, int serverVersion) {
        random = new Random(seed);
        table = pick("by_number", "by_text");
        csv = random.nextBoolean();
        delimiter = pick(csv ? ',' : '\t', '|', ';', '-');
        quote = pick('"', '\'');
        escape = pick(quote, '\\');
        nullMarker = pick(csv ? "" : "\\N", "nil");
        hasDefault = serverVersion >= 16 && random.nextInt(4) == 0;
        sloppy = random.nextInt(3) == 0;
        List<String> encoding = ENCODINGS.get(random.nextInt(ENCODINGS.size()));
        alphabet = "ab1.,|;-\t\"'\\\n\r " + encoding.get(2);
        List<String> columns = new ArrayList<>(List.of("a", "b", "k"));
        Collections.shuffle(columns, random);
        if (random.nextInt(6) == 0) {
            columns.remove("k");
        }
        String header = pick("false", "false", "true", "match");
        sql = "COPY " + table + " (" + String.join(", ", columns) + ") FROM STDIN (HEADER " + header + ", ENCODING '"
                + encoding.get(0) + "'" + options(columns, serverVersion) + ")" + pick("", "", " WHERE a < 'b'");
        data = damage(lines(columns, !header.equals("false")).getBytes(Charset.forName(encoding.get(1))));
    }

    private String options(List<String> columns, int serverVersion) {
        String options =
                ", DELIMITER '" + delimiter + "', NULL '" + nullMarker + "'" + (hasDefault ? ", DEFAULT 'dflt'" : "");
        if (serverVersion >= 17 && random.nextInt(4) == 0) {
            options += ", ON_ERROR ignore, LOG_VERBOSITY " + pick("default", "verbose");
        }
        if (!csv) {
            return options;
        }
        String force = columns.contains("k") ? pick("", ", FORCE_NULL (k)", ", FORCE_NOT_NULL (k)") : "";
        return options + ", FORMAT csv, QUOTE $$" + quote + "$$, ESCAPE $$" + escape + "$$" + force;
    }

    private String lines(List<String> columns, boolean header) {
        String ending = pick("\n", "\n", "\r\n", "\r");
        StringBuilder text = new StringBuilder(header ? String.join("" + delimiter, columns) + ending : "");
        for (int row = random.nextInt(30); row > 0; row--) {
            text.append(String.join(
                            "" + delimiter, columns.stream().map(this::field).toList()))
                    .append(row > 1 || random.nextBoolean() ? ending : "");
        }
        return text + (random.nextInt(5) == 0 ? "\\." + ending + "ignored" : "");
    }

    private String field(String column) {
        if (random.nextInt(column.equals("k") ? 150 : 10) == 0) {
            return nullMarker;
        }
        if (hasDefault && random.nextInt(5) == 0) {
            return "dflt";
        }
        if (column.equals("k") && table.equals("by_number")) {
            int number = random.nextInt(2000) - 1000;
            String odd = pick("\t" + number, "0x1F", "1_000", sloppy ? "twelve" : "+0");
            return encode(random.nextInt(20) == 0 ? odd : pick("", " ") + number);
        }
        StringBuilder value = new StringBuilder();
        for (int left = random.nextInt(6); left > 0; left--) {
            value.append(alphabet.charAt(random.nextInt(alphabet.length())));
        }
        return encode(column.equals("k") ? value + pick("k", "k      ") : value.toString());
    }

    private String encode(String value) {
        StringBuilder out = new StringBuilder();
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            boolean special = c == delimiter || c == '\n' || c == '\r' || c == (csv ? quote : '\\');
            if (csv) {
                out.append(c == quote || c == escape ? "" + escape : "").append(c);
            } else if (c < 128 && (special || random.nextInt(9) == 0)) {
                out.append(
                        pick("\\%03o".formatted((int) c), "\\x%02x".formatted((int) c), special ? "\\" + c : "" + c));
            } else {
                out.append(c);
            }
        }
        boolean bare = !csv || (value.matches("[^\\p{Punct}\\s]+") && random.nextBoolean());
        return bare ? out.toString() : "" + quote + out + quote;
    }

    /** Puts a stray character or an end marker before some plain letter, so that the bytes stay valid text. */
    private byte[] damage(byte[] clean) {
        int at = clean.length == 0 ? 0 : random.nextInt(clean.length);
        if (!sloppy || at == 0 || clean[at - 1] < 0 || clean[at] < 0) {
            return clean;
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(clean, 0, at);
        pick("\n", "\r", "\\", "\\.", "\\.\n", "\n\\.\n", "" + quote, "" + delimiter)
                .chars()
                .forEach(out::write);
        out.write(clean, at, clean.length - at);
        return out.toByteArray();
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
