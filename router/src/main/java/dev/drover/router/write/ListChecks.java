package dev.drover.router.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.write.WritePlan;
import dev.drover.planner.write.WriteSql;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ListedRows;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.wire.Row;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Proves that a pinned write has missed none of the rows that it listed, and has written no others. */
final class ListChecks {
    private final Execution execution;
    private final WritePlan.Check check;
    private final Request request;
    private final List<Shard> shards;
    private final Function<WriteSql, Request> filled;
    private final IntUnaryOperator rowsOfInput;

    ListChecks(
            Execution execution,
            WritePlan.Check check,
            Function<WriteSql, Request> filled,
            IntUnaryOperator rowsOfInput) {
        this.execution = execution;
        this.check = check;
        this.filled = filled;
        this.rowsOfInput = rowsOfInput;
        request = filled.apply(check.sql());
        shards =
                check.footprint().shards(execution.map(), execution.arguments()).list();
    }

    /** No shard's transaction has failed, and the statement itself hasn't run. */
    static SqlError rowsChanged() {
        return conflict("The write runs in several steps, and other transactions have changed its rows in between.");
    }

    private static SqlError conflict(String detail) {
        return SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not serialize access due to concurrent update")
                .with(SqlError.DETAIL, detail)
                .with(SqlError.HINT, "The transaction might succeed if retried.");
    }

    /** Runs the write with the check before or after it. Every row has been written when the future completes. */
    CompletableFuture<RowSource> around(
            Supplier<CompletableFuture<RowSource>> write, Function<RowSource, CompletableFuture<RowSource>> run) {
        return switch (check) {
            case WritePlan.KeyCheck keys ->
                write.get()
                        .thenCompose(run)
                        .thenCompose(result -> Failures.reworded(then(), error -> error.with(SqlError.CONTEXT, null))
                                .thenApply(passed -> result));
            case WritePlan.Recount recount ->
                lock(filled.apply(recount.lock()))
                        .thenCompose(locked -> requireSame()
                                .thenCompose(same -> write.get())
                                .thenCompose(rows -> recount.mayMatchNewer()
                                        ? counted(rows, written -> requireNoMore(written, locked))
                                        : done(rows)))
                        .thenCompose(run);
            case WritePlan.Remainder remainder -> {
                int listed = rowsOfInput.applyAsInt(remainder.list());
                yield write.get()
                        .thenCompose(rows ->
                                counted(rows, written -> requireRest(listed - (remainder.deletes() ? written : 0))))
                        .thenCompose(run);
            }
        };
    }

    /** Shard after shard, as writes go, so that two such statements don't deadlock. */
    private CompletableFuture<Long> lock(Request locking) {
        CompletableFuture<Long> locked = done(0L);
        for (Shard shard : shards) {
            locked = locked.thenCompose(before -> execution
                    .join(shard, Access.WRITE)
                    .thenCompose(link -> link.rows(locking))
                    .thenApply(rows -> before + rows.getFirst().number(0)));
        }
        return locked;
    }

    private static <T> CompletableFuture<T> done(T value) {
        return CompletableFuture.completedFuture(value);
    }

    private CompletableFuture<Void> requireSame() {
        return then().thenCompose(before -> now().thenAccept(after -> {
            if (IntStream.range(0, shards.size())
                    .anyMatch(i -> !Arrays.deepEquals(
                            before.get(i).values(), after.get(i).values()))) {
                throw rowsChanged();
            }
        }));
    }

    private static CompletableFuture<?> requireNoMore(long written, long locked) {
        if (written > locked) {
            throw conflict("The write runs in several steps, and has met a row that is newer than its first.");
        }
        return done(written);
    }

    private CompletableFuture<?> requireRest(long expected) {
        return now().thenAccept(rest -> {
            if (rest.stream().mapToLong(row -> row.number(0)).sum() < expected) {
                throw conflict(
                        "The write runs in several steps, and another transaction has removed or changed one of its rows.");
            }
        });
    }

    /** A write's count comes after the rows that it returns, so these are held until it has been tested. */
    private CompletableFuture<RowSource> counted(RowSource write, LongFunction<CompletableFuture<?>> test) {
        List<Row> returned = new ArrayList<>();
        AtomicLong bytes = new AtomicLong();
        return write.fetch(0, frame -> {
                    Batch.requireRoom(
                            execution,
                            bytes.addAndGet(frame.readableBytes()),
                            "It must count its rows before it returns them.");
                    returned.add(Row.read(frame, execution.charset()));
                })
                .whenComplete((outcome, failure) -> write.close())
                .thenCompose(outcome ->
                        test.apply(outcome.rows()).thenApply(passed -> new ListedRows(returned, outcome.tag())));
    }

    /** Each shard's answer in the statement's moment. */
    private CompletableFuture<List<Row>> then() {
        return execution
                .openTogether(shards.stream()
                        .map(shard -> new ShardRequest(shard, request))
                        .toList())
                .thenCompose(portals ->
                        Futures.all(portals.stream().map(this::onlyRow).toList()));
    }

    private CompletableFuture<Row> onlyRow(ShardPortal portal) {
        List<Row> rows = new ArrayList<>();
        return portal.fetch(0, frame -> rows.add(Row.read(frame, execution.charset())))
                .whenComplete((outcome, failure) -> portal.close())
                .thenApply(outcome -> rows.getFirst());
    }

    private CompletableFuture<List<Row>> now() {
        return execution
                .join(shards, Access.READ)
                .thenCompose(links -> Futures.all(links.stream()
                        .map(link -> link.rows(request).thenApply(List::getFirst))
                        .toList()));
    }
}
