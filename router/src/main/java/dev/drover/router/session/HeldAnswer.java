package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.router.backend.Reply;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;

/** Keeps a shard's answer from the client until it has ended or grown large, so that another attempt can replace it. */
abstract class HeldAnswer implements Reply {
    private final HeldFrames held;
    private final Forward forward;
    private boolean passing;
    private boolean replaced;

    HeldAnswer(Forward forward, long roomBytes) {
        this.forward = forward;
        held = new HeldFrames(roomBytes);
    }

    /** Starts another attempt in place of the one that failed, if that is the remedy. */
    abstract boolean tryAgain(SqlError error);

    @Override
    public void accept(byte type, ByteBuf frame) {
        if (replaced) {
            return;
        }
        if (type == FromServer.READY_FOR_QUERY || !held.hold(frame)) {
            pass();
            forward.accept(type, frame);
        }
    }

    private void pass() {
        passing = true;
        held.releaseTo(earlier -> forward.accept(earlier.getByte(0), earlier));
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
            forward.endWith(error);
        }
    }
}
