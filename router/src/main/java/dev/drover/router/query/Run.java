package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.query.Step;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.Formats;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One run of a plan: its stages one after another, each on all its shards at once. Stages that read tables must see
 * one state. Where it can, the run detaches and so has one snapshot on each shard. Where it must stay in the client's
 * transaction, it binds them all at the start and supplies their inputs later.
 */
final class Run {
    private static final long MAX_QUICK_BYTES = 32 << 10;
    private static final long MAX_QUICK_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final Execution execution;
    private final Program program;
    private final FanoutSettings settings;
    private final Links links;
    private final Intermediates inputs;
    private final Dispatch dispatch;
    private final long startedNanos = System.nanoTime();
    private boolean closed;

    Run(Execution execution, Step root, @Nullable Trace trace) {
        this.execution = execution;
        program = Program.of(root);
        settings = FanoutSettings.of(execution);
        links = new Links(execution, settings);
        inputs = new Intermediates(execution, program, settings.maxIntermediateBytes());
        dispatch = new Dispatch(execution, program, settings, links, inputs, trace);
    }

    /** Passes all the result's rows to the sink, and ends the run. */
    CompletableFuture<Outcome> complete(Formats formats, RowSink sink) {
        return guarded(() -> prepare(formats)
                .thenCompose(done -> dispatch.read(program.result(), formats, sink))
                .thenApply(outcome -> {
                    finish();
                    return outcome;
                }));
    }

    /** Computes the inputs and binds the last query. */
    CompletableFuture<Result> open(Formats formats) {
        return guarded(() -> prepare(formats)
                .thenCompose(done -> dispatch.open(program.result(), formats))
                .thenApply(rows -> new Result(this, rows)));
    }

    /** Keeps the result as it would an input, hands it to the work, and ends the run. */
    <T> CompletableFuture<T> materialise(Function<Intermediate, CompletableFuture<T>> work) {
        return guarded(() -> prepare(null)
                .thenCompose(done -> perform(program.result()))
                .thenCompose(done -> work.apply(inputs.get(Stage.RESULT)))
                .whenComplete((result, failure) -> close()));
    }

    /** Has each shard plan its queries for the trace, runs none of them, and ends the run. */
    CompletableFuture<Void> rehearse() {
        return guarded(() -> connect()
                .thenCompose(done -> learnLayouts(false))
                .thenCompose(done -> inOrder(program.stages(), dispatch::rehearse))
                .thenRun(this::close));
    }

    /** {@code formats} is null if the result is to be kept as an input. */
    private CompletableFuture<Void> prepare(@Nullable Formats formats) {
        return connect()
                .thenCompose(done -> learnLayouts(formats == null))
                .thenCompose(done -> dispatch.begin(formats))
                .thenCompose(done -> inOrder(program.preparation(), this::perform));
    }

    private CompletableFuture<?> connect() {
        // A plan with inputs may need a temporary table. Borrowing a second connection for it could empty the pool.
        boolean mayBeLarge = !program.preparation().isEmpty() && !program.isQuick();
        boolean detach = program.needsCommonSnapshot()
                || mayBeLarge
                || settings.partialResults()
                || settings.shardTimeoutMillis() > 0;
        if (settings.maxShards() > 0 || settings.singleShardOnly()) {
            settings.requireAllowed(dispatch.shardsNeeded().size());
        }
        return detach && execution.mayDetach()
                ? links.detach(dispatch.shardsNeeded())
                : CompletableFuture.completedFuture(null);
    }

    private CompletableFuture<Void> learnLayouts(boolean ofResultToo) {
        return inOrder(program.stages(), stage -> {
            if (program.knowsLayout(stage.id()) || (stage.id() == Stage.RESULT && !ofResultToo)) {
                return CompletableFuture.completedFuture(null);
            }
            Layout known = ColumnProbe.recall(execution, stage.sql());
            if (known != null) {
                program.learn(stage, known);
                return CompletableFuture.completedFuture(null);
            }
            String sql =
                    inputs.request(stage, inputs.deferred(stage), Formats.TEXT).sql();
            return links.onAny(link -> ColumnProbe.ask(link, execution, sql, execution.parameters()))
                    .thenAccept(layout -> {
                        ColumnProbe.remember(execution, stage.sql(), layout);
                        program.learn(stage, layout);
                    });
        });
    }

    private CompletableFuture<?> perform(Program.Task task) {
        return switch (task) {
            case Stage stage ->
                dispatch.read(stage, null, inputs.get(stage.id()).spool());
            case Program.Rounds rounds -> new Claiming(execution, rounds, inputs, dispatch).run();
        };
    }

    private <T> CompletableFuture<Void> inOrder(List<T> items, Function<T, CompletableFuture<?>> work) {
        CompletableFuture<Void> chain = CompletableFuture.completedFuture(null);
        for (T item : items) {
            chain = chain.thenCompose(done -> {
                inputs.requireOpen();
                return work.apply(item).thenRun(() -> {});
            });
        }
        return chain;
    }

    /** Ends the run if the work fails. A position in an error would point into SQL that the client never wrote. */
    <T> CompletableFuture<T> guarded(Supplier<CompletableFuture<T>> work) {
        return Futures.attempt(work).exceptionallyCompose(failure -> {
            close();
            return CompletableFuture.failedFuture(
                    Futures.cause(failure) instanceof SqlError error
                                    && error.fields().containsKey(SqlError.POSITION)
                            ? error.with(SqlError.POSITION, null)
                            : Futures.cause(failure));
        });
    }

    /** Ends a run that has passed on its last row. */
    void finish() {
        if (!closed) {
            program.ran(dispatch.bytesRead() <= MAX_QUICK_BYTES && System.nanoTime() - startedNanos <= MAX_QUICK_NANOS);
            close();
        }
    }

    void close() {
        if (!closed) {
            closed = true;
            // First, so that nothing is sent to borrowed links, whose rollback frees it all.
            links.close();
            dispatch.close();
            inputs.close();
        }
    }
}
