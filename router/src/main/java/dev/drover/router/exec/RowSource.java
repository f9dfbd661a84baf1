package dev.drover.router.exec;

import java.util.concurrent.CompletableFuture;

/**
 * A statement's result, fetched in as many parts as the client likes. Between fetches it keeps no connection busy,
 * because the client may run other statements on the same ones.
 */
public interface RowSource {

    /**
     * Passes up to {@code maxRows} rows to the sink, or all if it is 0. As in PostgreSQL, the outcome is suspended
     * whenever that many rows were passed, and a SELECT's tag counts the rows of the last fetch alone.
     */
    CompletableFuture<Outcome> fetch(int maxRows, RowSink sink);

    /** Frees what it holds, at any time, also after a failure. Closing twice is harmless. */
    void close();

    /** The result of a statement that has run and returns no rows. */
    static RowSource done(Outcome outcome) {
        return new RowSource() {
            @Override
            public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
                return CompletableFuture.completedFuture(outcome);
            }

            @Override
            public void close() {}
        };
    }
}
