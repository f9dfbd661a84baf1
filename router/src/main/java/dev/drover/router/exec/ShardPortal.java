package dev.drover.router.exec;

import dev.drover.planner.placement.Shard;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A statement bound on a shard. A SELECT's snapshot is taken at Bind; nothing runs until the first fetch. */
public final class ShardPortal implements RowSource {
    private final ShardLink link;
    private final String name;
    private final Request request;
    private final CompletableFuture<?> bound;
    private final boolean isCursor;
    private @Nullable Collector fetching;
    private boolean closed;

    ShardPortal(ShardLink link, String name, Request request) {
        this.link = link;
        this.name = name;
        this.request = request;
        Collector binding = new Collector(link.backend(), link.oids(), link.notices(request), RowSink.DISCARD, false) {
            @Override
            public void accept(byte type, ByteBuf frame) {
                if (type == FromServer.BIND_COMPLETE) {
                    outcome.complete(Outcome.SUSPENDED);
                } else {
                    super.accept(type, frame);
                }
            }
        };
        bound = binding.outcome;
        isCursor = false;
        link.bind(name, request, binding);
    }

    /** A cursor that the shard opens itself, for which only FETCH can choose formats. */
    ShardPortal(ShardLink link, String name, Request request, CompletableFuture<?> opened) {
        this.link = link;
        this.name = name;
        this.request = request;
        bound = opened;
        isCursor = true;
    }

    public Shard shard() {
        return link.shard();
    }

    public String name() {
        return name;
    }

    public ShardLink link() {
        return link;
    }

    /** Completes when the shard has bound it. A fetch need not wait for this. */
    public CompletableFuture<?> bound() {
        return bound;
    }

    @Override
    public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
        if (isCursor) {
            return fetchFromCursor(maxRows, sink);
        }
        Collector collector = link.execute(name, maxRows, request, sink);
        fetching = collector;
        // After a failed Bind the shard only says that the transaction is aborted.
        return bound.thenCompose(done -> collector.outcome);
    }

    private CompletableFuture<Outcome> fetchFromCursor(int maxRows, RowSink sink) {
        String sql = "FETCH FORWARD " + (maxRows == 0 ? "ALL" : maxRows) + " FROM " + name;
        Collector collector =
                link.start(new Request(sql, Parameters.NONE, request.resultFormats(), false, request.quiet()), sink);
        fetching = collector;
        return bound.thenCompose(done -> collector.outcome)
                .thenApply(fetched -> maxRows > 0 && fetched.rows() == maxRows
                        ? Outcome.SUSPENDED
                        : Outcome.of("SELECT", fetched.rows()));
    }

    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        if (fetching != null && !fetching.outcome.isDone()) {
            fetching.drop();
        }
        link.closePortal(name);
    }
}
