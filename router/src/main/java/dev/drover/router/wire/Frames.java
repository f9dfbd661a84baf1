package dev.drover.router.wire;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.buffer.ByteBuf;
import java.nio.charset.Charset;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The parts that messages are made of. A frame is a whole message: a type byte, a length that counts itself, and a
 * body. Methods that take a frame leave its indexes as they are.
 */
public final class Frames {
    public static final int HEADER_BYTES = 5;

    private Frames() {}

    /** Starts a message, and returns the mark that {@link #end} needs. */
    public static int begin(ByteBuf out, byte type) {
        out.writeByte(type);
        int mark = out.writerIndex();
        out.writeInt(0);
        return mark;
    }

    public static void end(ByteBuf out, int mark) {
        out.setInt(mark, out.writerIndex() - mark);
    }

    /** Writes a message that has no body. */
    public static void writeEmpty(ByteBuf out, byte type) {
        out.writeByte(type).writeInt(Integer.BYTES);
    }

    /** Writes a message whose body is one string. */
    public static void writeText(ByteBuf out, byte type, String text, Charset charset) {
        int mark = begin(out, type);
        writeString(out, text, charset);
        end(out, mark);
    }

    public static void copy(ByteBuf out, ByteBuf frame) {
        out.writeBytes(frame, frame.readerIndex(), frame.readableBytes());
    }

    /** A view of the frame's body, with indexes of its own. */
    public static ByteBuf body(ByteBuf frame) {
        return frame.slice(frame.readerIndex() + HEADER_BYTES, frame.readableBytes() - HEADER_BYTES);
    }

    public static void writeString(ByteBuf out, String text, Charset charset) {
        if (!text.isEmpty()) {
            out.writeBytes(text.getBytes(charset));
        }
        out.writeByte(0);
    }

    public static String readString(ByteBuf in, Charset charset) {
        int length = stringLength(in);
        String text = in.toString(in.readerIndex(), length, charset);
        in.skipBytes(length + 1);
        return text;
    }

    /** The bytes up to the zero that ends the string at the reader's index. */
    static int stringLength(ByteBuf in) {
        int length = in.bytesBefore((byte) 0);
        if (length < 0) {
            throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "invalid string in message");
        }
        return length;
    }

    /** Writes a value with its length before it, as DataRow and Bind hold it. */
    public static void writeValue(ByteBuf out, byte @Nullable [] value) {
        if (value == null) {
            out.writeInt(-1);
        } else {
            out.writeInt(value.length).writeBytes(value);
        }
    }

    static void writeValues(ByteBuf out, byte[] @Nullable [] values) {
        out.writeShort(values.length);
        for (byte[] value : values) {
            writeValue(out, value);
        }
    }

    static byte[] @Nullable [] readValues(ByteBuf in) {
        byte[] @Nullable [] values = new byte[in.readUnsignedShort()][];
        for (int i = 0; i < values.length; i++) {
            values[i] = readValue(in);
        }
        return values;
    }

    /** Writes a list of type OIDs, as Parse and ParameterDescription hold it. */
    public static void writeTypes(ByteBuf out, int[] types) {
        out.writeShort(types.length);
        for (int type : types) {
            out.writeInt(type);
        }
    }

    public static int[] readTypes(ByteBuf in) {
        int[] types = new int[in.readUnsignedShort()];
        for (int i = 0; i < types.length; i++) {
            types[i] = in.readInt();
        }
        return types;
    }

    public static byte @Nullable [] readValue(ByteBuf in) {
        int length = in.readInt();
        if (length == -1) {
            return null;
        }
        if (length < 0 || length > in.readableBytes()) {
            throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "insufficient data left in message");
        }
        byte[] value = new byte[length];
        in.readBytes(value);
        return value;
    }

    /** Writes an ErrorResponse or a NoticeResponse. */
    public static void writeError(ByteBuf out, byte type, SqlError error, Charset charset) {
        int mark = begin(out, type);
        error.fields().forEach((field, value) -> {
            out.writeByte(field);
            writeString(out, value.replace('\0', ' '), charset);
        });
        out.writeByte(0);
        end(out, mark);
    }

    public static SqlError readError(ByteBuf frame, Charset charset) {
        ByteBuf in = body(frame);
        Map<Character, String> fields = new LinkedHashMap<>();
        for (byte field = in.readByte(); field != 0; field = in.readByte()) {
            fields.put((char) field, readString(in, charset));
        }
        return new SqlError(fields);
    }
}
