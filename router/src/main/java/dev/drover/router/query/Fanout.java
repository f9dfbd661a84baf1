package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.query.Step;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.wire.Formats;
import java.util.concurrent.CompletableFuture;

/** Runs a SELECT over several shards. Call it on the execution's event loop. */
public final class Fanout {
    private Fanout() {}

    /** Passes all the rows to the sink. For small results this is much cheaper than {@link #open}. */
    public static CompletableFuture<Outcome> run(Execution execution, Step step, Formats formats, RowSink sink) {
        return Futures.attempt(() -> new Run(execution, step, null).complete(formats, sink));
    }

    /** The rows, to be fetched in parts. They are as of now, whatever the client does between fetches. */
    public static CompletableFuture<RowSource> open(Execution execution, Step step, Formats formats) {
        return Futures.attempt(
                () -> new Run(execution, step, null).open(formats).thenApply(result -> result));
    }

    /** Whether a run failed, before it read anything, in a way that the plan without pushdowns avoids. */
    public static boolean needsPlainPlan(Throwable failure) {
        return Futures.cause(failure) instanceof SqlError error
                && error.fields().equals(ColumnProbe.anonymousRecord().fields());
    }
}
