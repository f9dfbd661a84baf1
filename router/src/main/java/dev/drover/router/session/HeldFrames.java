package dev.drover.router.session;

import dev.drover.router.exec.RowSink;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.List;

/** Copies of the first frames of an answer, which the client is not to see yet. */
final class HeldFrames {
    static final int MOST_BYTES = 64 << 10;

    private final List<ByteBuf> frames = new ArrayList<>(1);
    private long roomBytes;

    HeldFrames(long roomBytes) {
        this.roomBytes = roomBytes;
    }

    /** False for a frame that doesn't fit, and for every one after it. */
    boolean hold(ByteBuf frame) {
        roomBytes -= frame.readableBytes();
        return roomBytes >= 0 && frames.add(Unpooled.wrappedBuffer(ByteBufUtil.getBytes(frame)));
    }

    void releaseTo(RowSink sink) {
        frames.forEach(sink::accept);
        frames.clear();
    }
}
