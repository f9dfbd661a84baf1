package dev.drover.router.write;

import dev.drover.planner.Heap;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.exec.Execution;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.Row;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;

/** Rows of a write's input that the router holds, as DataRow frames. */
final class Batch {
    /** The most that one statement may hold at once. */
    private static final int MAX_BYTES = Heap.share(16, 64 << 20);

    /** Rows are held as they came, as dealt to shards, and as parameters. */
    private static final int COPIES = 3;

    private final ByteBuf frames = Unpooled.buffer(0);
    private int rows;

    static void requireRoom(Execution execution, long bytes, String whyHeld) {
        if (bytes > MAX_BYTES) {
            throw tooLarge(whyHeld);
        }
        execution.hold(COPIES * bytes);
    }

    static SqlError tooLarge(String whyHeld) {
        return SqlError.of(
                        SqlState.PROGRAM_LIMIT_EXCEEDED,
                        "the write needs more than " + (MAX_BYTES >> 20) + " MB of rows at once")
                .with(SqlError.DETAIL, whyHeld)
                .with(
                        SqlError.HINT,
                        "Write fewer rows in each statement, or join on the shard key and use REPEATABLE READ.");
    }

    /** The name of a column of rows that arrive on a shard. */
    static String column(int index) {
        return "c" + (index + 1);
    }

    void add(ByteBuf frame) {
        Row.requireFitsHeap(frame);
        Frames.copy(frames, frame);
        rows++;
    }

    /** Adds a row with more values after its own, each with its length before it. */
    void add(ByteBuf frame, int moreValues, ByteBuf more) {
        int start = frames.writerIndex();
        add(frame);
        frames.writeBytes(more).setInt(start + 1, frames.writerIndex() - start - 1);
        frames.setShort(start + Frames.HEADER_BYTES, frames.getShort(start + Frames.HEADER_BYTES) + moreValues);
    }

    int rows() {
        return rows;
    }

    int bytes() {
        return frames.readableBytes();
    }

    int freeBytes() {
        return MAX_BYTES - bytes();
    }

    /** A view with indexes of its own. */
    ByteBuf frames() {
        return frames.duplicate();
    }

    /** Takes the next frame off a {@linkplain #frames view}. */
    static ByteBuf next(ByteBuf view) {
        return view.readSlice(1 + view.getInt(view.readerIndex() + 1));
    }
}
