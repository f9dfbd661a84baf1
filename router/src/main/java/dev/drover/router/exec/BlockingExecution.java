package dev.drover.router.exec;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import io.netty.buffer.ByteBuf;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Execution} for code on a virtual thread. Each call hops to the event loop and waits. Failures are thrown as
 * {@link SqlError}; the session rolls back. Notices reach the client from the home shard only.
 */
public final class BlockingExecution {
    private final Execution execution;

    public BlockingExecution(Execution execution) {
        this.execution = execution;
    }

    /** For the parts that never change: the map, the schema, the source and the charset. */
    public Execution execution() {
        return execution;
    }

    /** Runs any asynchronous work on the event loop, and waits for it. */
    public <T> T await(Supplier<CompletableFuture<T>> work) {
        try {
            return CompletableFuture.supplyAsync(work, execution.loop())
                    .thenCompose(Function.identity())
                    .join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    /** Runs one or more statements in the client's transaction. */
    public Outcome execute(Shard shard, String sql) {
        return await(() -> write(shard, sql));
    }

    /** The same on several shards at once. */
    public List<Outcome> execute(List<Shard> shards, String sql) {
        return await(() ->
                Futures.all(shards.stream().map(shard -> write(shard, sql)).toList()));
    }

    private CompletableFuture<Outcome> write(Shard shard, String sql) {
        return execution
                .join(shard, Access.WRITE)
                .thenCompose(link -> link.command(sql, RowSink.DISCARD, isHome(shard)));
    }

    /** Runs one statement in the client's transaction, with text for {@code $1} and so on, and returns its rows. */
    public List<Row> query(Shard shard, Access access, String sql, @Nullable String... arguments) {
        byte[] @Nullable [] values = Row.ofText(execution.charset(), arguments).values();
        Request request = Request.of(sql, new Parameters(new int[0], Formats.TEXT, values), Formats.TEXT);
        return await(() -> execution
                .join(shard, access)
                .thenCompose(link -> link.rows(isHome(shard) ? request : request.withoutNotices())));
    }

    /** Runs a statement on a connection of its own, outside any transaction, as VACUUM needs. */
    public Outcome executeAlone(Shard shard, String sql) {
        return await(() -> execution
                .borrow(shard)
                .thenCompose(link -> link.command(sql, RowSink.DISCARD, isHome(shard))
                        .whenComplete((outcome, failure) -> link.release())));
    }

    /** Streams a COPY TO STDOUT on one shard into a COPY FROM STDIN on another, in the client's transaction. */
    public Outcome pipe(Shard from, String copyTo, Shard to, String copyFrom) {
        if (from.equals(to)) {
            throw SqlError.of(SqlState.INTERNAL_ERROR, "a shard's one connection can't copy out and in at once");
        }
        return await(() -> execution
                .join(to, Access.WRITE)
                .thenCompose(link -> link.copyIn(copyFrom))
                .thenCompose(target -> execution
                        .join(from, Access.READ)
                        .thenCompose(link -> link.command(copyTo, unframing(target), false))
                        .thenCompose(sent -> target.finish())));
    }

    private static RowSink unframing(CopyIn target) {
        return new RowSink() {
            @Override
            public void accept(ByteBuf frame) {
                if (target.outcome().isCompletedExceptionally()) {
                    target.outcome().join();
                }
                target.accept(frame.skipBytes(Frames.HEADER_BYTES));
            }

            @Override
            public boolean isFull() {
                return target.isFull();
            }

            @Override
            public void whenDrained(Runnable action) {
                target.whenDrained(action);
            }
        };
    }

    private boolean isHome(Shard shard) {
        return shard.equals(execution.map().home());
    }
}
