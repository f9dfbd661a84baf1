package dev.drover.router.wire;

import io.netty.buffer.ByteBuf;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;

/** One field of a RowDescription. */
public record Column(String name, int tableOid, int attribute, int typeOid, int typeBytes, int typeModifier) {

    public static List<Column> readAll(ByteBuf frame, Charset charset) {
        ByteBuf in = Frames.body(frame);
        List<Column> columns = new ArrayList<>();
        for (int left = in.readUnsignedShort(); left > 0; left--) {
            String name = Frames.readString(in, charset);
            columns.add(new Column(name, in.readInt(), in.readShort(), in.readInt(), in.readShort(), in.readInt()));
            in.skipBytes(Short.BYTES);
        }
        return List.copyOf(columns);
    }

    public static void writeAll(ByteBuf out, List<Column> columns, Formats formats, Charset charset) {
        int mark = Frames.begin(out, FromServer.ROW_DESCRIPTION);
        out.writeShort(columns.size());
        for (int i = 0; i < columns.size(); i++) {
            Column column = columns.get(i);
            Frames.writeString(out, column.name, charset);
            out.writeInt(column.tableOid).writeShort(column.attribute);
            out.writeInt(column.typeOid).writeShort(column.typeBytes).writeInt(column.typeModifier);
            out.writeShort(formats.isBinary(i) ? 1 : 0);
        }
        Frames.end(out, mark);
    }
}
