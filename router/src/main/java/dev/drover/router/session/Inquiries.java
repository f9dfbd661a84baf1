package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.ConnectFailure;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ShardLink;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** Finds a connection for work that any shard could do, going on to another shard if one is down. */
final class Inquiries {
    private static final int MAX_RETRIES = 2;

    private final Session session;

    Inquiries(Session session) {
        this.session = session;
    }

    /**
     * Asks about the schema as the client sees it. A transaction that is at work is asked itself, since another
     * connection could wait on its locks; one that isn't is left alone, since asking would fix its snapshot.
     */
    <T> CompletableFuture<T> ask(Run run, Function<ShardLink, CompletableFuture<T>> question) {
        Transaction transaction = session.transactionOrNull();
        Participant atWork = transaction == null ? null : transaction.anyAtWork();
        if (atWork != null || session.hasPrivateSchema()) {
            Shard shard =
                    atWork == null || session.hasPrivateSchema() ? run.map().home() : atWork.shard();
            return Snapshots.beforeInquiry(run)
                    .thenCompose(ready -> run.attempt.transaction().enlist(shard, false))
                    .thenCompose(participant -> {
                        if (transaction != null && (transaction.explicit || participant.hasBegun())) {
                            participant.enter();
                        }
                        return question.apply(run.link(participant));
                    });
        }
        return despiteLosses(
                run,
                () -> onAnyShard(run::borrow, run)
                        .thenCompose(link -> Futures.attempt(() -> question.apply(link))
                                .whenComplete((answer, failure) -> link.release())));
    }

    /** Repeats work that needs no shard in particular if it met a connection that was dying, and nothing else is lost. */
    <T> CompletableFuture<T> despiteLosses(Run run, Supplier<CompletableFuture<T>> work) {
        CompletableFuture<T> result = Futures.attempt(work);
        for (int retry = 0; retry < MAX_RETRIES; retry++) {
            result = result.exceptionallyCompose(failure -> {
                Transaction transaction = session.transactionOrNull();
                boolean harmless = Futures.cause(failure) instanceof SqlError error
                        && error.isFatal()
                        && !run.hasFailed()
                        && session.kept().isEmpty()
                        && (transaction == null || transaction.doomedBy() == null);
                return harmless ? work.get() : CompletableFuture.failedFuture(failure);
            });
        }
        return result;
    }

    /** A shard for a statement that touches no table, such as SET. It doesn't count as at work. */
    CompletableFuture<Participant> enlistAny(Run run, boolean alone) {
        return onAnyShard(shard -> run.attempt.transaction().enlist(shard, false), run)
                .thenApply(participant -> {
                    run.attempt.requireAlive();
                    if (!alone) {
                        participant.enter();
                    }
                    return participant;
                });
    }

    <T> CompletableFuture<T> onAnyShard(Function<Shard, CompletableFuture<T>> connect, Run run) {
        Shard shard = session.anyShard();
        return connect.apply(shard).exceptionallyCompose(failure -> {
            boolean another = !run.hasFailed()
                    && ConnectFailure.isUnreachable(Session.asError(failure))
                    && !session.anyShard().equals(shard)
                    && !session.worker().pools().seemsDown(session.anyShard());
            return another ? onAnyShard(connect, run) : CompletableFuture.failedFuture(failure);
        });
    }
}
