package dev.drover.router.query;

import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The rows of one stage, from all its shards, as they come. */
final class Gather {
    record Part(Shard shard, CompletableFuture<ShardPortal> portal, Traffic traffic) {}

    private final List<Part> parts;
    private final Deque<Part> unfinished;
    private final Links links;
    private final int concurrency;
    private long rowsOfFetch;

    Gather(List<Part> parts, Links links, int concurrency) {
        this.parts = parts;
        this.unfinished = new ArrayDeque<>(parts);
        this.links = links;
        this.concurrency = concurrency;
    }

    /**
     * All the rows, with the shards at work together; or up to {@code maxRows} of them, one shard after another.
     *
     * @param formats if they are to differ from those that the stage was bound with
     */
    CompletableFuture<Outcome> fetch(int maxRows, @Nullable Formats formats, RowSink sink) {
        return fetchEach(maxRows, formats, shard -> sink);
    }

    CompletableFuture<Outcome> fetchEach(int maxRows, @Nullable Formats formats, Function<Shard, RowSink> sinks) {
        rowsOfFetch = 0;
        List<CompletableFuture<?>> lanes = new ArrayList<>();
        for (int i = maxRows == 0 ? concurrency : 1; i > 0; i--) {
            lanes.add(lane(maxRows, formats, sinks));
        }
        return Futures.all(lanes)
                .thenApply(done ->
                        maxRows > 0 && rowsOfFetch == maxRows ? Outcome.SUSPENDED : Outcome.of("SELECT", rowsOfFetch));
    }

    private CompletableFuture<?> lane(int maxRows, @Nullable Formats formats, Function<Shard, RowSink> sinks) {
        Part part = unfinished.poll();
        if (part == null) {
            return CompletableFuture.completedFuture(null);
        }
        Reading reading = new Reading(part, sinks.apply(part.shard()));
        return reading.start(maxRows == 0 ? 0 : maxRows - (int) rowsOfFetch, formats)
                .thenCompose(done -> {
                    if (maxRows == 0 || rowsOfFetch < maxRows) {
                        return lane(maxRows, formats, sinks).thenRun(() -> {});
                    }
                    unfinished.addFirst(part);
                    return CompletableFuture.<Void>completedFuture(null);
                });
    }

    long bytes() {
        return parts.stream().mapToLong(part -> part.traffic().bytes).sum();
    }

    void close() {
        unfinished.clear();
        parts.forEach(part -> part.portal().thenAccept(ShardPortal::close));
    }

    /** One fetch from one shard. */
    private final class Reading implements RowSink {
        private final Part part;
        private final RowSink sink;
        private final CompletableFuture<Void> ended = new CompletableFuture<>();
        private final ShardTimer timer;

        Reading(Part part, RowSink sink) {
            this.part = part;
            this.sink = sink;
            timer = links.timer(List.of(part.shard()), ended);
        }

        CompletableFuture<Void> start(int maxRows, @Nullable Formats formats) {
            long startedNanos = System.nanoTime();
            timer.start();
            part.portal().thenCompose(portal -> fetch(portal, maxRows, formats)).whenComplete((outcome, failure) -> {
                if (failure == null) {
                    ended.complete(null);
                } else {
                    ended.completeExceptionally(failure);
                }
            });
            return ended.whenComplete((done, failure) -> {
                        timer.stop();
                        part.traffic().nanos += System.nanoTime() - startedNanos;
                    })
                    .exceptionallyCompose(failure -> parts.size() > 1 && links.leaveOut(part.shard(), failure)
                            ? CompletableFuture.completedFuture(null)
                            : CompletableFuture.failedFuture(failure));
        }

        private CompletableFuture<Outcome> fetch(ShardPortal portal, int maxRows, @Nullable Formats formats) {
            if (formats == null) {
                return portal.fetch(maxRows, this);
            }
            String sql = "FETCH FORWARD " + (maxRows == 0 ? "ALL" : maxRows) + " FROM " + portal.name();
            return portal.link().run(Request.of(sql, Parameters.NONE, formats), this);
        }

        @Override
        public void accept(ByteBuf frame) {
            if (!ended.isDone()) {
                rowsOfFetch++;
                part.traffic().rows++;
                part.traffic().bytes += frame.readableBytes();
                sink.accept(frame);
            }
        }

        @Override
        public boolean isFull() {
            return !ended.isDone() && sink.isFull();
        }

        @Override
        public void whenDrained(Runnable action) {
            timer.stop();
            sink.whenDrained(() -> {
                timer.start();
                action.run();
            });
        }
    }
}
