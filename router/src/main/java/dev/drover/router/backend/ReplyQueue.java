package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Matches a shard's frames to the messages that were sent.
 *
 * <pre>
 * Parse, Bind, Describe, Execute, Close  → frames, ending with one that {@link #ends} names
 *                                          or Error, after which the shard skips every message up to Sync
 * Query, FunctionCall, Sync              → frames, perhaps Error, then ReadyForQuery
 * </pre>
 */
final class ReplyQueue {
    enum Kind {
        EXTENDED,
        QUERY,
        SYNC
    }

    private final ArrayDeque<Kind> kinds = new ArrayDeque<>();
    private final ArrayDeque<Reply> replies = new ArrayDeque<>();
    private @Nullable SqlError heldUntilReady;

    void expect(Kind kind, Reply reply) {
        kinds.add(kind);
        replies.add(reply);
    }

    boolean isEmpty() {
        return kinds.isEmpty();
    }

    void accept(byte type, ByteBuf frame) {
        Kind kind = kinds.element();
        boolean last = kind == Kind.EXTENDED ? ends(type) : type == FromServer.READY_FOR_QUERY;
        if (!last) {
            replies.element().accept(type, frame);
            return;
        }
        kinds.remove();
        Reply reply = replies.remove();
        SqlError error = heldUntilReady;
        heldUntilReady = null;
        if (error == null) {
            reply.accept(type, frame);
        } else {
            reply.fail(error);
        }
    }

    void owesEntries() {
        if (!replies.isEmpty()) {
            replies.element().owesEntries();
        }
    }

    /** Fails the reply under way, which has lost a row and so must not pass for a whole answer. */
    void spoil(SqlError reason) {
        replies.element().fail(reason);
    }

    private static boolean ends(byte type) {
        return switch (type) {
            case FromServer.PARSE_COMPLETE,
                    FromServer.BIND_COMPLETE,
                    FromServer.CLOSE_COMPLETE,
                    FromServer.ROW_DESCRIPTION,
                    FromServer.NO_DATA,
                    FromServer.COMMAND_COMPLETE,
                    FromServer.EMPTY_QUERY,
                    FromServer.PORTAL_SUSPENDED -> true;
            default -> false;
        };
    }

    /** {@code sendSync} runs if the shard is now skipping messages and no Sync is on its way to stop that. */
    void error(SqlError error, Runnable sendSync) {
        if (kinds.element() != Kind.EXTENDED) {
            heldUntilReady = error;
            return;
        }
        List<Reply> skipped = take(Kind.SYNC);
        if (kinds.isEmpty()) {
            sendSync.run();
        }
        skipped.forEach(reply -> reply.fail(error));
    }

    void failAll(SqlError error) {
        SqlError earlier = heldUntilReady;
        heldUntilReady = null;
        take(null).forEach(reply -> reply.fail(earlier == null ? error : earlier));
    }

    private List<Reply> take(@Nullable Kind stopAt) {
        List<Reply> taken = new ArrayList<>();
        while (!kinds.isEmpty() && kinds.element() != stopAt) {
            kinds.remove();
            Reply reply = replies.remove();
            if (taken.isEmpty() || taken.getLast() != reply) {
                taken.add(reply);
            }
        }
        return taken;
    }
}
