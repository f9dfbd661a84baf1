package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import io.netty.buffer.ByteBuf;

/** Takes the answer to one or more consecutive messages sent to a shard. It ends with its last frame, or fails. */
public interface Reply {
    Reply SWALLOW = new Reply() {
        @Override
        public void accept(byte type, ByteBuf frame) {}

        @Override
        public void fail(SqlError error) {}
    };

    /** One frame of the answer, notices included. It is lent for the call. */
    void accept(byte type, ByteBuf frame);

    /** The shard says that the statement has left entries of global indexes to be carried. */
    default void owesEntries() {}

    /** The shard raised this error, here or earlier in the same batch, or the connection was lost. */
    void fail(SqlError error);
}
