package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.router.backend.Reply;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.List;

/** Keeps a shard's answer from the client until it has ended or grown large, so that another attempt can replace it. */
abstract class HeldAnswer implements Reply {
    static final int MOST_BYTES = 64 << 10;

    private final List<ByteBuf> kept = new ArrayList<>();
    private final Forward forward;
    private long roomBytes;
    private boolean passing;
    private boolean replaced;

    HeldAnswer(Forward forward, long roomBytes) {
        this.forward = forward;
        this.roomBytes = roomBytes;
    }

    /** Starts another attempt in place of the one that failed, if that is the remedy. */
    abstract boolean tryAgain(SqlError error);

    @Override
    public void accept(byte type, ByteBuf frame) {
        if (replaced) {
            return;
        }
        roomBytes -= frame.readableBytes();
        if (type != FromServer.READY_FOR_QUERY && roomBytes >= 0) {
            kept.add(Unpooled.wrappedBuffer(ByteBufUtil.getBytes(frame)));
            return;
        }
        pass();
        forward.accept(type, frame);
    }

    private void pass() {
        passing = true;
        kept.forEach(earlier -> forward.accept(earlier.getByte(0), earlier));
        kept.clear();
    }

    @Override
    public void fail(SqlError error) {
        if (replaced) {
            return;
        }
        forward.forgetIfRefused(error);
        replaced = true;
        if (passing || !tryAgain(error)) {
            pass();
            forward.fail(error);
        }
    }
}
