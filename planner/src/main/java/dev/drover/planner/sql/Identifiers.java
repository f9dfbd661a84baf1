package dev.drover.planner.sql;

/** How PostgreSQL stores a name in a UTF-8 database. */
public final class Identifiers {
    private static final int MAX_BYTES = 63;

    private Identifiers() {}

    /** A name written without quotes: its ASCII letters in lower case, and truncated. */
    public static String fold(String word) {
        char[] chars = word.toCharArray();
        for (int i = 0; i < chars.length; i++) {
            if (chars[i] >= 'A' && chars[i] <= 'Z') {
                chars[i] = (char) (chars[i] | 0x20);
            }
        }
        return truncate(new String(chars));
    }

    /** The whole characters that fit in 63 bytes. */
    public static String truncate(String name) {
        int bytes = 0;
        int i = 0;
        while (i < name.length()) {
            int c = name.codePointAt(i);
            bytes += c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
            if (bytes > MAX_BYTES) {
                return name.substring(0, i);
            }
            i += Character.charCount(c);
        }
        return name;
    }
}
