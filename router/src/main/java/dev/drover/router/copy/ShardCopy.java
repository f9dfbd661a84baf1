package dev.drover.router.copy;

import dev.drover.planner.Heap;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.CopyIn;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One shard's part of a COPY FROM. Its COPY starts when it has rows, and again if it had to make way for a query. */
final class ShardCopy {
    /** Hears what the shard says. */
    interface Listener {
        void notice(ShardCopy from, SqlError notice);

        void failed(ShardCopy from, Throwable failure);
    }

    private static final int MAX_HELD_BYTES = Heap.share(16, 64 << 20);

    /** Rows that have been dealt and not yet sent. */
    final ByteBuf rows = Unpooled.buffer(0);

    final Shard shard;
    final int number;

    /** The lines that went to this shard's earlier COPYs. */
    long earlierLines;

    long copied;
    int serverVersion;

    private final Execution execution;
    private final String sql;
    private final Listener listener;
    private @Nullable CopyIn copy;
    private CompletableFuture<?> ended = CompletableFuture.completedFuture(null);
    private boolean hasHeader;
    private boolean aborted;
    private boolean hasSentRows;

    ShardCopy(Execution execution, String sql, Shard shard, int number, Listener listener) {
        this.execution = execution;
        this.sql = sql;
        this.shard = shard;
        this.number = number;
        this.listener = listener;
    }

    boolean isFresh() {
        return !hasHeader && !rows.isReadable();
    }

    /** To the COPY that is open. */
    boolean hasSentRows() {
        return hasSentRows;
    }

    CompletableFuture<CopyIn> start() {
        if (copy != null) {
            return CompletableFuture.completedFuture(copy);
        }
        return execution
                .join(shard, Access.WRITE)
                .thenCompose(link -> {
                    serverVersion = link.serverVersion();
                    return link.copyIn(
                            sql, frame -> listener.notice(this, Frames.readError(frame, execution.charset())));
                })
                .thenApply(this::started);
    }

    private CopyIn started(CopyIn started) {
        copy = started;
        ended = started.outcome().handle((outcome, failure) -> {
            if (failure == null) {
                copied += outcome.rows();
            } else if (!aborted || !isOwnAbort(Futures.cause(failure))) {
                listener.failed(this, Futures.cause(failure));
            }
            return null;
        });
        return started;
    }

    private static boolean isOwnAbort(Throwable failure) {
        return failure instanceof SqlError error && error.is(SqlState.QUERY_CANCELED);
    }

    /** Sends the rows, unless it is to hold them and can. A COPY that is open gets the header even without any, so that a shard checks it. */
    CompletableFuture<Void> send(byte[] header, boolean hold) {
        boolean withRows = rows.readableBytes() > (hold && !hasSentRows ? MAX_HELD_BYTES : 0);
        if (!withRows && (copy == null || hasHeader || header.length == 0)) {
            return CompletableFuture.completedFuture(null);
        }
        return start().thenAccept(open -> {
            if (!hasHeader && header.length > 0) {
                open.accept(Unpooled.wrappedBuffer(header));
            }
            hasHeader = true;
            if (withRows) {
                hasSentRows = true;
                open.accept(rows);
                rows.clear();
            }
        });
    }

    /** Completes when the shard can take more rows. */
    CompletableFuture<Void> drained() {
        CompletableFuture<Void> room = new CompletableFuture<>();
        if (copy != null && copy.isFull()) {
            copy.whenDrained(() -> room.complete(null));
        } else {
            room.complete(null);
        }
        return room;
    }

    /** Ends the open COPY, if there is one. Its failure goes to the listener. */
    CompletableFuture<?> end(boolean abort) {
        if (copy != null) {
            aborted = abort;
            CompletableFuture<?> unused = abort ? copy.abort() : copy.finish();
            copy = null;
            hasHeader = false;
            hasSentRows = false;
        }
        return ended;
    }
}
