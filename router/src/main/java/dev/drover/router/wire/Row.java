package dev.drover.router.wire;

import dev.drover.planner.Heap;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.buffer.ByteBuf;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/** A decoded DataRow, for the few rows that the router itself reads or makes. Columns count from 0. */
public record Row(byte[] @Nullable [] values, Charset charset) {

    private static final int MAX_BYTES_IN_HEAP = Heap.share(8, Integer.MAX_VALUE);

    /** Rows that only pass through stay in direct memory, and can be larger. */
    public static void requireFitsHeap(ByteBuf frame) {
        if (frame.readableBytes() > MAX_BYTES_IN_HEAP) {
            throw SqlError.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "a row that the router must carry is longer than " + (MAX_BYTES_IN_HEAP >> 20) + " MB")
                    .with(SqlError.HINT, "Give the router a larger heap.");
        }
    }

    public static Row read(ByteBuf frame, Charset charset) {
        requireFitsHeap(frame);
        return new Row(Frames.readValues(Frames.body(frame)), charset);
    }

    public static Row ofText(Charset charset, @Nullable String... texts) {
        byte[] @Nullable [] values = new byte[texts.length][];
        for (int i = 0; i < texts.length; i++) {
            String text = texts[i];
            values[i] = text == null ? null : text.getBytes(charset);
        }
        return new Row(values, charset);
    }

    public void write(ByteBuf out) {
        int mark = Frames.begin(out, FromServer.DATA_ROW);
        Frames.writeValues(out, values);
        Frames.end(out, mark);
    }

    public @Nullable String textOrNull(int column) {
        byte[] value = values[column];
        return value == null ? null : new String(value, charset);
    }

    /** The text of a column that the query never leaves null. */
    public String text(int column) {
        String text = textOrNull(column);
        if (text == null) {
            throw new IllegalStateException("column " + column + " is null");
        }
        return text;
    }

    public long number(int column) {
        return Long.parseLong(text(column));
    }

    public boolean isTrue(int column) {
        return "t".equals(textOrNull(column));
    }
}
