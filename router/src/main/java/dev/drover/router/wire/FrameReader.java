package dev.drover.router.wire;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import org.jspecify.annotations.Nullable;

/** Cuts received bytes into frames, in place. An idle connection holds no buffer. */
public final class FrameReader {
    private static final int DOUBLING_LIMIT_BYTES = 4 << 20;

    private final int maxFrameBytes;
    private ByteBuf buffer = Unpooled.EMPTY_BUFFER;
    // The buffer's own indexes mark the frame that is lent out, so the unread bytes are tracked here.
    private int start;
    private int limit;
    private long toDiscard;

    public FrameReader(int maxFrameBytes) {
        this.maxFrameBytes = maxFrameBytes;
    }

    /** Adds received bytes, and takes over the duty to release them. */
    public void append(ByteBuf received) {
        if (toDiscard > 0) {
            int discarded = (int) Math.min(toDiscard, received.readableBytes());
            received.skipBytes(discarded);
            toDiscard -= discarded;
        }
        if (start == limit) {
            adopt(received);
            return;
        }
        try {
            buffer.setIndex(start, limit);
            if (buffer.refCnt() > 1 || buffer.isReadOnly() || buffer.writableBytes() < received.readableBytes()) {
                adopt(received.alloc().ioBuffer(roomFor(received)).writeBytes(buffer));
            }
            limit = buffer.writeBytes(received).writerIndex();
        } finally {
            received.release();
        }
    }

    /** Grows with what has arrived, not with what a header claims, until a frame has shown itself to be large. */
    private int roomFor(ByteBuf received) {
        int needed = limit - start + received.readableBytes();
        if (needed < DOUBLING_LIMIT_BYTES || limit - start < Frames.HEADER_BYTES) {
            return limit - start < received.readableBytes() ? needed : 2 * needed;
        }
        long frameBytes = Math.min(buffer.getUnsignedInt(start + 1), maxFrameBytes);
        return (int) Math.max(needed, frameBytes) + DOUBLING_LIMIT_BYTES / 16;
    }

    private void adopt(ByteBuf next) {
        buffer.release();
        buffer = next;
        start = next.readerIndex();
        limit = next.writerIndex();
    }

    /**
     * The next whole frame, or null. It is lent until this reader is next called; {@code retainedSlice} keeps it.
     *
     * @throws SqlError if the length is impossible or past the limit, after which nothing more can be read
     */
    public @Nullable ByteBuf next() {
        if (start == limit) {
            release();
            return null;
        }
        int length = nextLength();
        if (length < 0 || limit - start <= length) {
            return null;
        }
        int frameStart = start;
        start += length + 1;
        return buffer.setIndex(frameStart, start);
    }

    /** Makes the frame that {@link #next} has just lent the next one again. */
    public void unread(int frameBytes) {
        start -= frameBytes;
    }

    /** The length that the next frame's header gives, or -1 if that hasn't arrived. Fails as {@link #next} does. */
    public int nextLength() {
        if (limit - start < Frames.HEADER_BYTES) {
            return -1;
        }
        int length = buffer.getInt(start + 1);
        if (length < Integer.BYTES) {
            throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "invalid message length " + length);
        }
        if (length > maxFrameBytes) {
            throw SqlError.of(
                    SqlState.PROGRAM_LIMIT_EXCEEDED,
                    "a message of " + length + " bytes is past Drover's limit of " + maxFrameBytes);
        }
        return length;
    }

    /** Drops the frame whose header has arrived, and the rest of it as that comes. */
    public void discardNext() {
        long frameBytes = nextLength() + 1L;
        int here = (int) Math.min(frameBytes, limit - start);
        start += here;
        toDiscard = frameBytes - here;
    }

    public boolean isDiscarding() {
        return toDiscard > 0;
    }

    /** The type of the next frame, which need not have arrived in full, or -1. */
    public int nextType() {
        return start == limit ? -1 : buffer.getUnsignedByte(start);
    }

    /** Drops whatever is unread. */
    public void release() {
        adopt(Unpooled.EMPTY_BUFFER);
    }
}
