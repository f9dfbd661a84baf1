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

    /** Null for those that the result was opened with. */
    private final @Nullable Formats formats;

    Result(Run run, Gather rows) {
        this(run, rows, null);
    }

    private Result(Run run, Gather rows, @Nullable Formats formats) {
        this.formats = formats;
        this.run = run;
        this.rows = rows;
    }

    /** The same rows, from where they have got to. */
    Result in(Formats other) {
        return new Result(run, rows, other);
    }

    @Override
    public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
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
