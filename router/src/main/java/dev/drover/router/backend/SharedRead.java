package dev.drover.router.backend;

import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * A read that is safe to run twice, and in one transaction with other clients' reads.
 *
 * @param parameters in the shard's own OIDs
 * @param context what else the text's meaning depends on, as for {@link Backend#prepare}; null to parse it anew
 * @param describe whether the answer starts with a RowDescription
 */
public record SharedRead(
        String sql,
        Parameters parameters,
        Formats resultFormats,
        @Nullable Object context,
        boolean describe,
        Pace pace,
        Recipient recipient) {

    /** Hears exactly one of the two. */
    public interface Recipient {
        /** The whole answer, through CommandComplete, as consecutive frames that are lent for the call. */
        void answered(ByteBuf frames);

        /** It met an error, a notice, a stall or a large result, so it must run on a connection of its own. */
        void runAlone();
    }
}
