package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.ClientMessage;
import dev.drover.router.wire.ClientMessage.CopyData;
import dev.drover.router.wire.ClientMessage.CopyFail;
import dev.drover.router.wire.ClientMessage.Signal;
import java.util.concurrent.CompletableFuture;

/** Takes a client's messages during COPY FROM STDIN. As in PostgreSQL, Flush and Sync mean nothing there. */
record CopyReceiver(RowSink sink, CompletableFuture<Void> done) {

    CopyReceiver(RowSink sink) {
        this(sink, new CompletableFuture<>());
    }

    static boolean endsCopy(ClientMessage message) {
        return !(message instanceof CopyData) && message != Signal.SYNC && message != Signal.FLUSH;
    }

    void take(ClientMessage message) {
        if (message instanceof CopyData copy) {
            try {
                sink.accept(copy.data());
            } catch (RuntimeException e) {
                done.completeExceptionally(e);
            }
        } else if (message == Signal.COPY_DONE) {
            done.complete(null);
        } else if (message instanceof CopyFail fail) {
            done.completeExceptionally(
                    SqlError.of(SqlState.QUERY_CANCELED, "COPY from stdin failed: " + fail.reason()));
        } else if (message instanceof ClientMessage.Malformed malformed) {
            done.completeExceptionally(malformed.error());
        } else if (endsCopy(message)) {
            done.completeExceptionally(
                    SqlError.of(SqlState.PROTOCOL_VIOLATION, "unexpected message during COPY from stdin"));
        }
    }
}
