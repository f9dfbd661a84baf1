package dev.drover.planner.route;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes apart an array of keys, in PostgreSQL's text or binary format. */
final class ArrayElements {
    private static final int MAX_DIMENSIONS = 6;

    private ArrayElements() {}

    /**
     * The elements that may not be NULL, or null for a spelling that is left to PostgreSQL.
     *
     * @param strings whether they are strings, as the word NULL is too if array_nulls is off
     */
    static @Nullable List<String> ofText(String array, boolean strings) {
        List<String> elements = new ArrayList<>();
        if (!array.startsWith("{")) {
            return null;
        }
        int at = 0;
        while (at < array.length()) {
            char c = array.charAt(at);
            if (isDelimiter(c) || c == ' ') {
                at++;
                continue;
            }
            at = c == '"' ? quoted(array, at + 1, elements) : bare(array, at, strings, elements);
            if (at < 0 || at >= array.length() || !isDelimiter(array.charAt(at))) {
                return null;
            }
        }
        return elements;
    }

    private static int quoted(String array, int start, List<String> elements) {
        StringBuilder element = new StringBuilder();
        int at = start;
        while (at < array.length() - 1 && array.charAt(at) != '"') {
            at += array.charAt(at) == '\\' ? 1 : 0;
            element.append(array.charAt(at++));
        }
        elements.add(element.toString());
        return at + 1;
    }

    private static int bare(String array, int start, boolean strings, List<String> elements) {
        int at = start;
        for (; at < array.length() && !isDelimiter(array.charAt(at)); at++) {
            if (array.charAt(at) == '\\' || array.charAt(at) == '"' || array.charAt(at) < ' ') {
                return -1;
            }
        }
        String element = array.substring(start, at).trim();
        if (strings || !element.equalsIgnoreCase("null")) {
            elements.add(element);
        }
        return at;
    }

    private static boolean isDelimiter(char c) {
        return c == '{' || c == '}' || c == ',';
    }

    /** The elements that aren't NULL, or null if the value is malformed. */
    static @Nullable List<byte[]> ofBinary(byte[] array) {
        ByteBuffer in = ByteBuffer.wrap(array);
        int dimensions = array.length < Integer.BYTES ? -1 : in.getInt();
        int header = (3 + 2 * dimensions) * Integer.BYTES;
        if (dimensions < 0 || dimensions > MAX_DIMENSIONS || header > array.length) {
            return null;
        }
        in.position(header);
        List<byte[]> elements = new ArrayList<>();
        while (in.remaining() >= Integer.BYTES) {
            int length = in.getInt();
            if (length > in.remaining()) {
                return null;
            }
            if (length >= 0) {
                byte[] element = new byte[length];
                in.get(element);
                elements.add(element);
            }
        }
        return elements;
    }
}
