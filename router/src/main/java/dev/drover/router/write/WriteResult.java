package dev.drover.router.write;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.write.WritePlan;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The result of a write that runs as several statements. Each runs to its end when it is added, and its shard keeps the
 * rows of RETURNING until they are fetched.
 */
final class WriteResult implements RowSource {
    private static final int FETCH_BYTES = 256 << 10;

    /** What the statements return. */
    private enum Rows {
        NONE,
        IN_ANY_ORDER,
        /** The last column is a row's number in the input, as decimal text; the client doesn't see it. */
        NUMBERED
    }

    private final Execution execution;
    private final String command;
    private final Rows rows;
    private final List<Part> parts = new ArrayList<>();
    private final Queue<Part> waiting = new PriorityQueue<>(
            Comparator.<Part>comparingLong(part -> part.number).thenComparingInt(part -> part.rank));
    private long count;
    private @Nullable Shard lastToWrite;

    WriteResult(Execution execution, WritePlan.Reply reply, boolean numbered) {
        this.execution = execution;
        command = reply.command();
        rows = !reply.returnsRows() ? Rows.NONE : numbered ? Rows.NUMBERED : Rows.IN_ANY_ORDER;
    }

    /** The client's formats, with one for the number if they are listed. Text is the same in both. */
    Formats numberedFormats() {
        return execution.resultFormats().withText(1);
    }

    /**
     * Runs statements one after another. Writers that take the shards in one order wait for each other as they would
     * on one server, where running all at once would often deadlock.
     */
    CompletableFuture<Void> runInTurn(List<ShardRequest> statements) {
        CompletableFuture<Void> done = CompletableFuture.completedFuture(null);
        for (ShardRequest statement : statements) {
            done = done.thenCompose(previous -> run(statement));
        }
        return done;
    }

    CompletableFuture<Void> runAsItCame(Shard shard) {
        return run(new ShardRequest(
                shard, Request.of(execution.source().text(), execution.parameters(), execution.resultFormats())));
    }

    /** Plain inserts wait for no other writer's rows unless they are about to fail, so they run all at once. */
    CompletableFuture<Void> insert(WritePlan.Destination destination, List<ShardRequest> statements) {
        return destination.upsert()
                ? runInTurn(statements)
                : Futures.all(statements.stream().map(this::run).toList()).thenAccept(all -> {});
    }

    private CompletableFuture<Void> run(ShardRequest statement) {
        return execution
                .join(statement.shard(), Access.WRITE)
                .thenCompose(link -> rows == Rows.NONE
                        ? link.run(statement.request(), RowSink.DISCARD)
                                .thenAccept(outcome -> count(link.shard(), outcome))
                        : add(link.open(statement.request())));
    }

    /** Adds a write's own result, running the write if it has yet to run. */
    CompletableFuture<Void> add(RowSource source) {
        Part part = new Part(source, parts.size());
        parts.add(part);
        Shard shard = source instanceof ShardPortal portal ? portal.shard() : null;
        return rows == Rows.NONE
                ? source.fetch(0, RowSink.DISCARD).thenAccept(outcome -> count(shard, outcome))
                : part.refill().thenRun(() -> lastToWrite = part.fetched.isEmpty() ? lastToWrite : shard);
    }

    private void count(@Nullable Shard shard, Outcome outcome) {
        count += outcome.rows();
        lastToWrite = outcome.rows() == 0 ? lastToWrite : shard;
    }

    /** The shard of the last statement that wrote a row, if one did. */
    @Nullable
    Shard lastToWrite() {
        return lastToWrite;
    }

    @Override
    public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
        if (rows == Rows.NONE) {
            return CompletableFuture.completedFuture(Outcome.of(command, count));
        }
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        count = 0;
        pass(maxRows, sink, outcome);
        return outcome;
    }

    private void pass(int maxRows, RowSink sink, CompletableFuture<Outcome> outcome) {
        Runnable again = () -> execution.loop().execute(() -> pass(maxRows, sink, outcome));
        try {
            while (maxRows == 0 || count < maxRows) {
                Part part = waiting.poll();
                if (part == null) {
                    outcome.complete(Outcome.of(command, count));
                    return;
                }
                sink.accept(Unpooled.wrappedBuffer(part.fetched.remove().frame));
                count++;
                CompletableFuture<Void> next = part.refill();
                if (!next.isDone() || next.isCompletedExceptionally() || sink.isFull()) {
                    next.thenRun(() -> sink.whenDrained(again)).exceptionally(failure -> {
                        outcome.completeExceptionally(failure);
                        return null;
                    });
                    return;
                }
            }
            outcome.complete(Outcome.SUSPENDED);
        } catch (RuntimeException e) {
            outcome.completeExceptionally(e);
        }
    }

    @Override
    public void close() {
        parts.forEach(part -> part.source.close());
        waiting.clear();
    }

    private record Fetched(long number, byte[] frame) {}

    /** One statement's rows. It is among those waiting whenever it has one at hand. */
    private final class Part {
        private final RowSource source;
        private final int rank;
        private final Queue<Fetched> fetched = new ArrayDeque<>();
        private long number;
        private int widestRowBytes = FETCH_BYTES;
        private boolean hasMore = true;

        Part(RowSource source, int rank) {
            this.source = source;
            this.rank = rank;
        }

        CompletableFuture<Void> refill() {
            if (!fetched.isEmpty()) {
                number = fetched.element().number;
                waiting.add(this);
            } else if (hasMore) {
                int wanted = Math.clamp(FETCH_BYTES / widestRowBytes, 1, 1000);
                widestRowBytes = 1;
                return source.fetch(wanted, this::keep).thenCompose(outcome -> {
                    hasMore = outcome.isSuspended();
                    return refill();
                });
            } else {
                source.close();
            }
            return CompletableFuture.completedFuture(null);
        }

        private void keep(ByteBuf frame) {
            widestRowBytes = Math.max(widestRowBytes, frame.readableBytes());
            if (rows != Rows.NUMBERED) {
                fetched.add(new Fetched(0, ByteBufUtil.getBytes(frame)));
                return;
            }
            ByteBuf values = Frames.body(frame);
            int kept = values.readUnsignedShort() - 1;
            for (int i = 0; i < kept; i++) {
                values.skipBytes(Math.max(0, values.readInt()));
            }
            byte[] row =
                    ByteBufUtil.getBytes(frame, frame.readerIndex(), frame.readableBytes() - values.readableBytes());
            Unpooled.wrappedBuffer(row).setInt(1, row.length - 1).setShort(Frames.HEADER_BYTES, kept);
            fetched.add(
                    new Fetched(Long.parseLong(values.skipBytes(Integer.BYTES).toString(execution.charset())), row));
        }
    }
}
