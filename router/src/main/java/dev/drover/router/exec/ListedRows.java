package dev.drover.router.exec;

import dev.drover.router.wire.Row;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A few rows that the router itself has made. */
public final class ListedRows implements RowSource {
    private final Deque<Row> left;
    private final String tag;

    public ListedRows(List<Row> rows, String tag) {
        this.left = new ArrayDeque<>(rows);
        this.tag = tag;
    }

    @Override
    public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
        ByteBuf frame = Unpooled.buffer();
        for (int sent = 1; !left.isEmpty(); sent++) {
            left.remove().write(frame.clear());
            sink.accept(frame);
            if (sent == maxRows) {
                return CompletableFuture.completedFuture(Outcome.SUSPENDED);
            }
        }
        return CompletableFuture.completedFuture(new Outcome(tag));
    }

    @Override
    public void close() {
        left.clear();
    }
}
