package dev.drover.acceptance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One message from a server. Its {@link #toString} leaves out what differs between two correct servers (table OIDs,
 * process ids, an error's wording), so transcripts compare as text.
 */
public final class WireMessage {
    private final char type;
    private final byte[] body;

    /** A column of a RowDescription. */
    public record Column(String name, int typeOid, int typeModifier, int format) {
        @Override
        public String toString() {
            return name + ":" + typeOid + (typeModifier == -1 ? "" : "(" + typeModifier + ")")
                    + (format == 0 ? "" : ":binary");
        }
    }

    WireMessage(char type, byte[] body) {
        this.type = type;
        this.body = body;
    }

    public char type() {
        return type;
    }

    public ByteBuffer body() {
        return ByteBuffer.wrap(body);
    }

    /** The strings that a CommandComplete, ParameterStatus, ErrorResponse or NoticeResponse consists of. */
    public List<String> strings() {
        return strings(body());
    }

    /** A field of an error or notice: 'C' is its SQLSTATE and 'M' its message. Empty when it has none. */
    public String field(char code) {
        Map<Character, String> fields = new HashMap<>();
        strings().stream().filter(s -> !s.isEmpty()).forEach(s -> fields.put(s.charAt(0), s.substring(1)));
        return fields.getOrDefault(code, "");
    }

    public List<Column> columns() {
        ByteBuffer in = body();
        List<Column> columns = new ArrayList<>();
        for (int left = in.getShort(); left > 0; left--) {
            String name = string(in);
            int at = in.position();
            columns.add(new Column(name, in.getInt(at + 6), in.getInt(at + 12), in.getShort(at + 16)));
            in.position(at + 18);
        }
        return columns;
    }

    /** A DataRow's values, with null for NULL. */
    public List<byte @Nullable []> values() {
        ByteBuffer in = body();
        List<byte @Nullable []> values = new ArrayList<>();
        for (int left = in.getShort(); left > 0; left--) {
            int length = in.getInt();
            byte[] value = length < 0 ? null : new byte[length];
            if (value != null) {
                in.get(value);
            }
            values.add(value);
        }
        return values;
    }

    /** A ParameterDescription's type OIDs. */
    public List<Integer> parameterTypes() {
        ByteBuffer in = body();
        int count = Short.toUnsignedInt(in.getShort());
        return Stream.generate(in::getInt).limit(count).toList();
    }

    /** A value as readable text, or in hexadecimal if it isn't that. No two values read the same. */
    public static String show(byte @Nullable [] value) {
        if (value == null) {
            return "NULL";
        }
        String text = new String(value, UTF_8);
        return text.chars().anyMatch(c -> c == 0xFFFD || (c < ' ' && c != '\n' && c != '\t'))
                ? "0x" + HexFormat.of().formatHex(value)
                : "'" + text.replace("'", "''") + "'";
    }

    @Override
    public String toString() {
        return switch (type) {
            case '1' -> "ParseComplete";
            case '2' -> "BindComplete";
            case '3' -> "CloseComplete";
            case 'A' -> "Notification " + strings(body().position(4));
            case 'C' -> "CommandComplete " + strings().getFirst();
            case 'D' -> "DataRow " + values().stream().map(WireMessage::show).toList();
            case 'E' -> "Error " + field('V') + " " + field('C');
            case 'G' -> "CopyIn " + show(body);
            case 'H' -> "CopyOut " + show(body);
            case 'I' -> "EmptyQuery";
            case 'K' -> "BackendKeyData";
            case 'N' -> "Notice " + field('V') + " " + field('C');
            case 'S' -> "ParameterStatus " + strings();
            case 'T' -> "RowDescription " + columns();
            case 'Z' -> "Ready " + (char) body[0];
            case 'c' -> "CopyDone";
            case 'd' -> "CopyData " + show(body);
            case 'n' -> "NoData";
            case 's' -> "PortalSuspended";
            case 't' -> "ParameterDescription " + parameterTypes();
            default -> type + " " + show(body);
        };
    }

    private static List<String> strings(ByteBuffer in) {
        List<String> strings = new ArrayList<>();
        while (in.hasRemaining()) {
            strings.add(string(in));
        }
        return strings;
    }

    private static String string(ByteBuffer in) {
        int start = in.position();
        int end = start;
        while (in.get(end) != 0) {
            end++;
        }
        in.position(end + 1);
        return UTF_8.decode(in.slice(start, end - start)).toString();
    }
}
