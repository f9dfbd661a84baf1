package dev.drover.router.exec;

import io.netty.buffer.ByteBuf;

/** Takes rows as whole frames: DataRow, or CopyData for a COPY TO. Throwing an SqlError fails the fetch. */
public interface RowSink {
    RowSink DISCARD = frame -> {};

    /** The frame is lent for the call, and its indexes are the sink's to move. */
    void accept(ByteBuf frame);

    /** Asked after each row. A full sink gets no more from that source until {@link #whenDrained} calls back. */
    default boolean isFull() {
        return false;
    }

    /** Runs the action, on the event loop, once there is room. Several actions may be waiting. */
    default void whenDrained(Runnable action) {
        action.run();
    }

    /** A sink that gives its frames to a step, which passes what it makes of them to this one. */
    default RowSink through(RowSink step) {
        RowSink last = this;
        return new RowSink() {
            @Override
            public void accept(ByteBuf frame) {
                step.accept(frame);
            }

            @Override
            public boolean isFull() {
                return last.isFull();
            }

            @Override
            public void whenDrained(Runnable action) {
                last.whenDrained(action);
            }
        };
    }
}
