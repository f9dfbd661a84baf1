package dev.drover.router.write;

import dev.drover.planner.SqlError;
import dev.drover.router.exec.Futures;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** Changes the errors of statements that the router wrote into errors about the client's. */
final class Failures {
    private Failures() {}

    static <T> CompletableFuture<T> reworded(CompletableFuture<T> work, UnaryOperator<SqlError> change) {
        return work.exceptionallyCompose(failure -> CompletableFuture.failedFuture(
                Futures.cause(failure) instanceof SqlError error ? change.apply(error) : failure));
    }

    /** A position in rewritten SQL would point at the wrong place in the client's. */
    static <T> CompletableFuture<T> withoutPosition(CompletableFuture<T> work) {
        return reworded(work, error -> error.with(SqlError.POSITION, null));
    }
}
