package dev.drover.router.session;

import dev.drover.router.exec.RowSink;
import io.netty.buffer.ByteBuf;

/** Passes a statement's rows to the client, and drops those that come after it has failed. */
record ClientRows(Attempt attempt, ClientOutput output) implements RowSink {
    @Override
    public void accept(ByteBuf frame) {
        if (attempt.failure() == null) {
            output.accept(frame);
        }
    }

    @Override
    public boolean isFull() {
        return attempt.failure() == null && output.isFull();
    }

    @Override
    public void whenDrained(Runnable action) {
        output.whenDrained(action);
    }
}
