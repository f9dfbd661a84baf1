package dev.drover.router.query;

import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.wire.Formats;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A run whose last query is bound. It ends the run with its last row. */
final class Result implements RowSource {
    private final Run run;
    private final Gather rows;

    Result(Run run, Gather rows) {
        this.run = run;
        this.rows = rows;
    }

    @Override
    public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
        return fetch(maxRows, null, sink);
    }

    /** {@code formats} is null for those that the result was opened with. */
    CompletableFuture<Outcome> fetch(int maxRows, @Nullable Formats formats, RowSink sink) {
        return run.guarded(() -> rows.fetch(maxRows, formats, sink).thenApply(outcome -> {
            if (!outcome.isSuspended()) {
                run.finish();
            }
            return outcome;
        }));
    }

    @Override
    public void close() {
        run.close();
    }
}
