package dev.drover.router.exec;

import dev.drover.planner.SqlError;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Reply;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Passes a statement's rows to a sink, with back-pressure, and completes a future with its outcome. */
class Collector implements Reply {
    final CompletableFuture<Outcome> outcome = new CompletableFuture<>();

    private final Backend backend;
    private final ShardOids oids;
    private final Consumer<ByteBuf> notices;
    private final RowSink sink;
    private final boolean endsWhenReady;
    private int @Nullable [] typesHoldingOids;
    private Outcome last = new Outcome("");
    private boolean dropping;

    Collector(Backend backend, ShardOids oids, Consumer<ByteBuf> notices, RowSink sink, boolean endsWhenReady) {
        this.backend = backend;
        this.oids = oids;
        this.notices = notices;
        this.sink = sink;
        this.endsWhenReady = endsWhenReady;
    }

    /** Stops passing rows on. Those still to come are read and dropped. */
    final void drop() {
        dropping = true;
        backend.loop().execute(backend::resume);
    }

    @Override
    public void accept(byte type, ByteBuf frame) {
        switch (type) {
            case FromServer.DATA_ROW, FromServer.COPY_DATA -> row(frame);
            case FromServer.ROW_DESCRIPTION -> typesHoldingOids = oids.descriptionToHome(frame);
            case FromServer.NOTICE -> notices.accept(frame);
            case FromServer.COMMAND_COMPLETE -> end(Outcome.read(frame, backend.charset()));
            case FromServer.EMPTY_QUERY -> end(last);
            case FromServer.PORTAL_SUSPENDED -> end(Outcome.SUSPENDED);
            case FromServer.READY_FOR_QUERY -> outcome.complete(last);
            default -> {}
        }
    }

    private void row(ByteBuf frame) {
        if (dropping) {
            return;
        }
        if (typesHoldingOids != null) {
            oids.rowToHome(frame, typesHoldingOids);
        }
        try {
            sink.accept(frame);
        } catch (RuntimeException e) {
            dropping = true;
            outcome.completeExceptionally(e);
            return;
        }
        if (!dropping && sink.isFull()) {
            backend.pause();
            sink.whenDrained(backend::resume);
        }
    }

    private void end(Outcome result) {
        last = result;
        if (!endsWhenReady) {
            outcome.complete(result);
        }
    }

    @Override
    public void fail(SqlError error) {
        outcome.completeExceptionally(error);
    }
}
