package dev.drover.router.login;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The codes and framing of a connection's first messages. They are cut from the decoder's own buffer, so that bytes
 * after the last of them go on to the next handler.
 */
final class Handshake {
    static final int VERSION_3_0 = 3 << 16;
    static final int CANCEL_REQUEST = 80_877_102;
    static final int SSL_REQUEST = 80_877_103;
    static final int GSSENC_REQUEST = 80_877_104;
    static final int REQUEST_BYTES = 8;

    static final int AUTHENTICATION_OK = 0;
    static final int AUTHENTICATION_SASL = 10;
    static final int AUTHENTICATION_SASL_CONTINUE = 11;
    static final int AUTHENTICATION_SASL_FINAL = 12;

    /** PostgreSQL's own limit for a start-up packet. */
    static final int MAX_MESSAGE_BYTES = 10_000;

    private Handshake() {}

    /** The next packet, which has a length but no type, without that length; null until all of it is there. */
    static @Nullable ByteBuf readPacket(ByteBuf in) {
        int length = lengthAt(in, 0, REQUEST_BYTES);
        return length < 0 ? null : in.readSlice(length).skipBytes(Integer.BYTES);
    }

    /** The next frame; null until all of it is there. */
    static @Nullable ByteBuf readFrame(ByteBuf in) {
        int length = lengthAt(in, 1, Integer.BYTES);
        return length < 0 ? null : in.readSlice(1 + length);
    }

    private static int lengthAt(ByteBuf in, int offset, int least) {
        if (in.readableBytes() < offset + Integer.BYTES) {
            return -1;
        }
        int length = in.getInt(in.readerIndex() + offset);
        if (length < least || length > MAX_MESSAGE_BYTES) {
            throw violation("invalid length of startup message")
                    .with(SqlError.DETAIL, "Before login a message has at most " + MAX_MESSAGE_BYTES + " bytes.");
        }
        return in.readableBytes() < offset + length ? -1 : length;
    }

    static ByteBuf packet(ByteBuf out, int code, Consumer<ByteBuf> body) {
        body.accept(out.writeInt(0).writeInt(code));
        Frames.end(out, 0);
        return out;
    }

    static ChannelFuture send(ChannelHandlerContext ctx, byte type, Consumer<ByteBuf> body) {
        ByteBuf out = ctx.alloc().buffer();
        int mark = Frames.begin(out, type);
        body.accept(out);
        Frames.end(out, mark);
        return ctx.writeAndFlush(out);
    }

    static SqlError violation(String message) {
        return SqlError.of(SqlState.PROTOCOL_VIOLATION, message);
    }
}
