package dev.drover.router.exec;

import dev.drover.router.backend.Backend;
import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;

/** A COPY FROM STDIN under way on a shard. As a sink it takes bare data, with no frame around it. */
public final class CopyIn implements RowSink {
    private final Backend backend;
    private final CopyFormat format;
    private final CompletableFuture<Outcome> outcome;

    /** {@code response} is the shard's CopyInResponse, and {@code outcome} completes with its answer to the COPY. */
    public CopyIn(Backend backend, ByteBuf response, CompletableFuture<Outcome> outcome) {
        this.backend = backend;
        ByteBuf body = Frames.body(response);
        this.format = new CopyFormat(body.readBoolean(), body.readUnsignedShort());
        this.outcome = outcome;
    }

    public CopyFormat format() {
        return format;
    }

    /** Sends the readable bytes, which need not be whole rows, as one message. */
    @Override
    public void accept(ByteBuf data) {
        if (!outcome.isDone()) {
            backend.copyData(data);
        }
    }

    @Override
    public boolean isFull() {
        return backend.isFull();
    }

    @Override
    public void whenDrained(Runnable action) {
        backend.whenDrained(action);
    }

    /** Fails as soon as the shard rejects a row, without waiting for {@link #finish}. */
    public CompletableFuture<Outcome> outcome() {
        return outcome;
    }

    /** Fails the COPY: with 57014, unless the shard rejects a row that was sent before. */
    public CompletableFuture<Outcome> abort() {
        if (!outcome.isDone()) {
            backend.copyFail("a row on another shard was rejected");
        }
        return outcome;
    }

    public CompletableFuture<Outcome> finish() {
        if (!outcome.isDone()) {
            backend.copyDone();
        }
        return outcome;
    }
}
