package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.router.exec.Futures;
import java.util.concurrent.CompletableFuture;

/** Turns the errors that only a query's steps raise, and not the query as it was written, into refusals. */
final class LateRefusals {
    /** The part of PostgreSQL that says "permission denied", in whatever language. */
    private static final String ACL_CHECK = "aclcheck_error";

    private LateRefusals() {}

    /** Always fails. PostgreSQL must have described the statement. */
    static <T> CompletableFuture<T> explain(Run run, Throwable failure) {
        if (!(Futures.cause(failure) instanceof SqlError error)) {
            return CompletableFuture.failedFuture(failure);
        }
        if (error.is(SqlState.UNDEFINED_COLUMN) && readsUnknownColumns(run) && !isFromRoutine(error)) {
            return CompletableFuture.failedFuture(SqlError.refusal(
                    "tell what a column's name means in a query over several shards",
                    "It was taken for a temporary table's, but " + error.getMessage() + ".",
                    "Name each column with its table."));
        }
        if (error.is(SqlState.INSUFFICIENT_PRIVILEGE)
                && ACL_CHECK.equals(error.fields().get(SqlError.ROUTINE))
                && !isFromRoutine(error)
                && run.plan().resolution().withViews().size() > 1) {
            if (!run.session.hasPrivateSchema()) {
                return lacksRightsBehindView(run, error);
            } else if (namesRelationBehindView(run, error)) {
                return CompletableFuture.failedFuture(viewRefusal(error));
            }
        }
        return CompletableFuture.failedFuture(failure);
    }

    private static boolean isFromRoutine(SqlError error) {
        return error.fields().containsKey(SqlError.CONTEXT);
    }

    private static boolean readsUnknownColumns(Run run) {
        return !run.plan().resolution().ranges().stream().allMatch(Range::isComplete);
    }

    /** No other connection can bind a statement that may use a temporary table, so the message must tell. */
    private static boolean namesRelationBehindView(Run run, SqlError error) {
        Resolution own = run.plan().resolution();
        return own.withViews().stream().anyMatch(each -> names(error, each)) && !names(error, own);
    }

    private static boolean names(SqlError error, Resolution resolution) {
        return resolution.ranges().stream()
                .map(Range::relation)
                .anyMatch(relation -> relation != null
                        && (error.getMessage() + " ")
                                .contains(" " + relation.name().name() + " "));
    }

    /** Binding the statement checks the rights that PostgreSQL asks for. The client's transaction has failed by now. */
    private static <T> CompletableFuture<T> lacksRightsBehindView(Run run, SqlError error) {
        return Futures.attempt(() -> run.borrow(run.anyShard()))
                .thenCompose(link -> Descriptions.bind(run, link).whenComplete((bound, failure) -> link.release()))
                .handle((bound, failure) -> {
                    if (failure != null) {
                        SqlError own = Session.asError(failure);
                        throw own.is(SqlState.INSUFFICIENT_PRIVILEGE) ? own : error;
                    }
                    throw viewRefusal(error);
                });
    }

    private static SqlError viewRefusal(SqlError error) {
        return SqlError.refusal(
                "read this view over several shards with no right to what is behind it",
                "It sorts, groups or joins rows of several shards, so its definition runs with your own" + " rights: "
                        + error.getMessage() + ".",
                "Grant SELECT on that too, use a materialized view, or confine the query to one shard key.");
    }
}
