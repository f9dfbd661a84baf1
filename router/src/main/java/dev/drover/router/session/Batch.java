package dev.drover.router.session;

import dev.drover.router.wire.ClientMessage;
import dev.drover.router.wire.ClientMessage.Bind;
import dev.drover.router.wire.ClientMessage.Describe;
import dev.drover.router.wire.ClientMessage.Execute;
import dev.drover.router.wire.ClientMessage.Parse;
import dev.drover.router.wire.ClientMessage.Signal;
import dev.drover.router.wire.Formats;
import org.jspecify.annotations.Nullable;

/**
 * The messages with which drivers run one statement: Bind, perhaps after a Parse of the unnamed statement, perhaps a
 * Describe of the portal, and Execute. Waiting to see them all is safe, as no answer is due before Flush or Sync.
 */
record Batch(@Nullable Parse parse, Bind bind, boolean describe, int maxRows, ClientMessage following) {
    /** It takes more messages to tell. */
    static final Batch INCOMPLETE =
            new Batch(null, new Bind("", "", Formats.TEXT, new byte[0][], Formats.TEXT), false, 0, Signal.SYNC);

    /** The batch at the head of the input, or null if the first message stands by itself. */
    static @Nullable Batch at(ClientInput input) {
        int at = 0;
        ClientMessage message = input.peek(at);
        Parse parse = null;
        if (message instanceof Parse first && first.name().isEmpty()) {
            parse = first;
            message = input.peek(++at);
        } else if (message instanceof Execute) {
            return input.peek(1) == null ? INCOMPLETE : null;
        }
        if (!(message instanceof Bind bind)
                || (parse != null && !bind.statement().isEmpty())) {
            return message == null ? INCOMPLETE : null;
        }
        message = input.peek(++at);
        boolean describe = message instanceof Describe target
                && target.isPortal()
                && target.name().equals(bind.portal());
        if (describe) {
            message = input.peek(++at);
        }
        if (!(message instanceof Execute execute) || !execute.portal().equals(bind.portal())) {
            return message == null ? INCOMPLETE : null;
        }
        ClientMessage following = input.peek(++at);
        return following == null ? INCOMPLETE : new Batch(parse, bind, describe, execute.maxRows(), following);
    }

    int messages() {
        return (parse == null ? 0 : 1) + (describe ? 3 : 2);
    }

    Delivery delivery(boolean alone) {
        return Delivery.extended(describe, maxRows, alone).owingBind(parse != null);
    }
}
