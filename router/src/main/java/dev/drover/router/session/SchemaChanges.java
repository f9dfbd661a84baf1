package dev.drover.router.session;

import dev.drover.router.catalog.ClusterState;
import dev.drover.router.ddl.OnlineIndex;
import dev.drover.router.ddl.SchemaChange;
import dev.drover.router.exec.BlockingExecution;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;

/** Runs a transaction's {@link SchemaChange}, which blocks, on virtual threads: one call at a time. */
final class SchemaChanges {
    private final Session session;
    private final SchemaChange change;
    private CompletableFuture<?> lastCall = Session.DONE;

    SchemaChanges(Session session) {
        this.session = session;
        change = new SchemaChange(session.services().catalog(), session.cluster());
    }

    /** The cluster as it is after the transaction's own DDL. */
    ClusterState state() {
        return change.state();
    }

    List<OnlineIndex> onlineIndexes() {
        return change.onlineIndexes();
    }

    /** Not while a call is under way, which may be running the statement that asks. */
    boolean needsRereading() {
        return lastCall.isDone() && change.isStale();
    }

    <T> CompletableFuture<T> call(Run run, BiFunction<SchemaChange, BlockingExecution, T> work) {
        // The call before may belong to a statement that was cancelled, and still be finding that out.
        CompletableFuture<T> result = lastCall.handleAsync(
                        (earlier, failure) -> work.apply(change, new BlockingExecution(run)),
                        Thread::startVirtualThread)
                .whenCompleteAsync((done, failure) -> session.meaningChanged(), session.loop());
        lastCall = result;
        return result;
    }

    CompletableFuture<Void> run(Run run, BiConsumer<SchemaChange, BlockingExecution> work) {
        return call(run, (each, execution) -> {
                    work.accept(each, execution);
                    return true;
                })
                .thenRun(() -> {});
    }

    /** Never fails. */
    CompletableFuture<?> finished(boolean committed) {
        return lastCall.handleAsync(
                        (earlier, failure) -> {
                            change.finished(committed);
                            return true;
                        },
                        Thread::startVirtualThread)
                .handleAsync((done, failure) -> failure == null ? null : Session.asError(failure), session.loop());
    }
}
