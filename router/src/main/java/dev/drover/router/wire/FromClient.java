package dev.drover.router.wire;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.buffer.ByteBuf;
import java.nio.charset.Charset;

/** Writes the messages that a client sends. The names that the router gives statements and portals are ASCII. */
public final class FromClient {
    public static final byte BIND = 'B';
    public static final byte CLOSE = 'C';
    public static final byte COPY_DATA = 'd';
    public static final byte COPY_DONE = 'c';
    public static final byte COPY_FAIL = 'f';
    public static final byte DESCRIBE = 'D';
    public static final byte EXECUTE = 'E';
    public static final byte FLUSH = 'H';
    public static final byte FUNCTION_CALL = 'F';
    public static final byte PARSE = 'P';
    public static final byte PASSWORD = 'p';
    public static final byte QUERY = 'Q';
    public static final byte SYNC = 'S';
    public static final byte TERMINATE = 'X';

    /** The targets of Describe and Close. */
    public static final byte STATEMENT = 'S';

    public static final byte PORTAL = 'P';

    private FromClient() {}

    public static void writeParse(ByteBuf out, String name, String sql, int[] types, Charset charset) {
        int mark = Frames.begin(out, PARSE);
        Frames.writeString(out, name, charset);
        Frames.writeString(out, sql, charset);
        Frames.writeTypes(out, types);
        Frames.end(out, mark);
    }

    public static void writeBind(
            ByteBuf out, String portal, String statement, Parameters parameters, Formats resultFormats) {
        int mark = Frames.begin(out, BIND);
        Frames.writeString(out, portal, US_ASCII);
        Frames.writeString(out, statement, US_ASCII);
        parameters.formats().write(out);
        Frames.writeValues(out, parameters.values());
        resultFormats.write(out);
        Frames.end(out, mark);
    }

    /** A Describe or a Close. */
    public static void writeAbout(ByteBuf out, byte type, byte target, String name, Charset charset) {
        int mark = Frames.begin(out, type);
        Frames.writeString(out.writeByte(target), name, charset);
        Frames.end(out, mark);
    }

    public static void writeExecute(ByteBuf out, String portal, int maxRows) {
        int mark = Frames.begin(out, EXECUTE);
        Frames.writeString(out, portal, US_ASCII);
        out.writeInt(maxRows);
        Frames.end(out, mark);
    }

    public static void writeCopyData(ByteBuf out, ByteBuf data) {
        int mark = Frames.begin(out, COPY_DATA);
        Frames.copy(out, data);
        Frames.end(out, mark);
    }
}
