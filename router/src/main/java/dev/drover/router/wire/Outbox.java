package dev.drover.router.wire;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import org.jspecify.annotations.Nullable;

/** Gathers the messages for one connection, and sends them with one write when the event loop's turn ends. */
public final class Outbox {
    private static final int FIRST_BYTES = 512;
    private static final int CHUNK_BYTES = 60 << 10;
    private static final int CHUNK_CAPACITY_BYTES = 64 << 10;

    private final Channel channel;
    private final Runnable beforeFlush;
    private final Runnable endOfTurn = this::flush;
    private @Nullable ByteBuf pending;
    private boolean scheduled;

    /** {@code beforeFlush} may add last messages to each turn's batch. */
    public Outbox(Channel channel, Runnable beforeFlush) {
        this.channel = channel;
        this.beforeFlush = beforeFlush;
    }

    /** Where the next message goes. Ask again for each message. */
    public ByteBuf buffer() {
        ByteBuf buffer = pending;
        if (buffer == null) {
            buffer = channel.alloc().ioBuffer(FIRST_BYTES);
            pending = buffer;
            if (!scheduled) {
                scheduled = true;
                channel.eventLoop().execute(endOfTurn);
            }
        } else if (buffer.readableBytes() >= CHUNK_BYTES) {
            ByteBuf full = buffer;
            buffer = channel.alloc().ioBuffer(CHUNK_CAPACITY_BYTES);
            pending = buffer;
            // Not flushed here: that could call back into a writer who is between two messages.
            channel.write(full, channel.voidPromise());
        }
        return buffer;
    }

    /** Whether the peer is behind, so that writers should wait for the channel to become writable. */
    public boolean isFull() {
        return !channel.isWritable();
    }

    public void flush() {
        beforeFlush.run();
        scheduled = false;
        ByteBuf buffer = pending;
        pending = null;
        if (buffer != null) {
            channel.writeAndFlush(buffer, channel.voidPromise());
        }
    }
}
