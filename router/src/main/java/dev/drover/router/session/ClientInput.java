package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.wire.ClientMessage;
import dev.drover.router.wire.FrameReader;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The messages that a client has sent and the session has yet to take. They are decoded as they are asked for, and
 * reading stops while the session is behind.
 */
final class ClientInput {
    /** Reading goes on this far ahead of a busy session, which is how a client's going away is noticed. */
    private static final int READ_AHEAD_BYTES = 256 << 10;

    private final Channel channel;
    private final FrameReader frames;
    private final List<ClientMessage> decoded = new ArrayList<>(6);
    private int bytesSinceStarved;
    private boolean released;

    ClientInput(Channel channel, int maxMessageBytes) {
        this.channel = channel;
        this.frames = new FrameReader(maxMessageBytes);
    }

    void append(ByteBuf bytes) {
        if (released) {
            bytes.release();
            return;
        }
        bytesSinceStarved += bytes.readableBytes();
        frames.append(bytes);
        if (bytesSinceStarved > READ_AHEAD_BYTES) {
            channel.config().setAutoRead(false);
        }
    }

    /**
     * The message so many places ahead, or null if it hasn't arrived.
     *
     * @throws SqlError if the stream can't be read any further
     */
    @Nullable
    ClientMessage peek(int ahead) {
        while (decoded.size() <= ahead) {
            int type = frames.nextType();
            if (type >= 0 && !ClientMessage.isKnownType(type)) {
                throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "invalid frontend message type " + type);
            }
            ByteBuf frame = frames.next();
            if (frame == null) {
                if (bytesSinceStarved > READ_AHEAD_BYTES) {
                    channel.config().setAutoRead(true);
                }
                bytesSinceStarved = 0;
                return null;
            }
            decoded.add(ClientMessage.read(frame));
        }
        return decoded.get(ahead);
    }

    /** Takes messages that {@link #peek} has shown. */
    void skip(int count) {
        for (int i = 0; i < count; i++) {
            if (decoded.removeFirst() instanceof ClientMessage.CopyData copy) {
                copy.data().release();
            }
        }
    }

    void release() {
        released = true;
        skip(decoded.size());
        frames.release();
    }
}
