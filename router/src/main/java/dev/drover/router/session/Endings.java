package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.router.commit.Commit;
import dev.drover.router.ddl.SchemaChange;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardLink;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The ways in which a client's transaction ends: commit, rollback and failure. */
final class Endings {
    private static final Source COMMIT = Source.of("COMMIT");
    private static final Request HAS_WRITTEN =
            Request.of("SELECT pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL");

    private final Session session;
    private CompletableFuture<?> settling = Session.DONE;

    Endings(Session session) {
        this.session = session;
    }

    /** Commits an implicit transaction. */
    CompletableFuture<?> commit() {
        Transaction transaction = session.transaction();
        if (transaction.schemaChanges == null && !anyHasBegun(transaction)) {
            return finish(transaction, true);
        }
        Run run = Run.internal(session, COMMIT);
        return run.lifetime.watch(() -> commit(run));
    }

    private static boolean anyHasBegun(Transaction transaction) {
        for (Participant participant : transaction.participants()) {
            if (participant.hasBegun()) {
                return true;
            }
        }
        return false;
    }

    /** The transaction is over afterwards, whether or not this fails. */
    CompletableFuture<?> commit(Run run) {
        return end(run, () -> commitWriters(run));
    }

    /** The client's own two-phase commit, which only the home shard can hold. */
    CompletableFuture<?> prepare(Run run, String id) {
        return end(run, () -> {
            Shard home = run.map().home();
            if (writers(run).stream().anyMatch(writer -> !writer.shard().equals(home))) {
                throw SqlError.refusal(
                        "prepare a transaction that wrote to other shards than the home shard",
                        "Drover's own commit protocol decides those.",
                        "Use COMMIT, which is atomic over all shards.");
            }
            return run.join(home, Access.WRITE)
                    .thenCompose(link -> link.command("PREPARE TRANSACTION " + Quote.literal(id)));
        });
    }

    private CompletableFuture<?> end(Run run, Supplier<CompletableFuture<?>> makeDurable) {
        Transaction transaction = run.attempt.transaction();
        run.lifetime.letShardsDecide();
        transaction.committing = true;
        transaction.forgetSavepoints();
        return Futures.attempt(() -> beforeCommit(run, transaction))
                .thenCompose(ready -> makeDurable.get())
                .handle((done, failure) -> failure == null
                        ? commitReaders(transaction)
                        : rollback().thenCompose(undone -> CompletableFuture.failedFuture(failure)))
                .thenCompose(ended -> ended);
    }

    private CompletableFuture<Void> beforeCommit(Run run, Transaction transaction) {
        SqlError doomedBy = transaction.doomedBy();
        if (doomedBy != null) {
            throw doomedBy;
        }
        session.names().closePortals();
        CompletableFuture<Void> carried = transaction.wroteReferenceTable
                ? session.services().references().carryDeferred(run)
                : Session.DONE;
        carried = carried.thenCompose(done -> Entries.beforeCommit(run, transaction));
        SchemaChanges changes = transaction.schemaChanges;
        return changes == null ? carried : carried.thenCompose(done -> changes.run(run, SchemaChange::beforeCommit));
    }

    private static List<Participant> writers(Run run) {
        List<Participant> writers = new ArrayList<>(2);
        for (Participant participant : run.attempt.transaction().participants()) {
            if (participant.wrote && participant.hasBegun()) {
                // Deferred triggers run under the settings of the moment.
                participant.enter();
                writers.add(participant);
            }
        }
        return writers;
    }

    private CompletableFuture<?> commitWriters(Run run) {
        SqlError doomedBy = run.attempt.transaction().doomedBy();
        if (doomedBy != null) {
            throw doomedBy;
        }
        List<Participant> writers = writers(run);
        if (writers.size() > 1 && run.attempt.transaction().isReadOnly()) {
            return clearThoseThatWroteNothing(run, writers).thenCompose(cleared -> commitWriters(run));
        }
        if (writers.isEmpty()) {
            return Session.DONE;
        }
        if (writers.size() == 1) {
            return run.link(writers.getFirst())
                    .command("COMMIT", RowSink.DISCARD, true)
                    .handle(Endings::requireCommitted);
        }
        if (writers.stream().anyMatch(writer -> writer.wroteForeignTable)) {
            throw SqlError.refusal(
                    "commit a transaction that wrote to a foreign table and to another shard than the home shard",
                    "A foreign server takes no part in the commit across shards, so it wouldn't be atomic. Nothing was"
                            + " committed.",
                    "Write to the foreign table in a transaction of its own.");
        }
        Shard mustDecide = writers.stream()
                .filter(writer -> writer.mayHoldState)
                .map(Participant::shard)
                .min(Comparator.comparingInt(Shard::id))
                .orElse(null);
        List<ShardLink> links = writers.stream().map(writer -> writer.link).toList();
        return Commit.run(session.loop(), session.services().recovery(), links, mustDecide)
                .thenAccept(warning -> warning.ifPresent(run::notice));
    }

    /** A read-only transaction can't record a decision, and seldom needs one. */
    private static CompletableFuture<?> clearThoseThatWroteNothing(Run run, List<Participant> writers) {
        return Futures.all(writers.stream()
                        .map(writer -> run.link(writer).rows(HAS_WRITTEN).thenApply(rows -> {
                            writer.wrote = rows.getFirst().isTrue(0);
                            return writer.wrote;
                        }))
                        .toList())
                .thenAccept(wrote -> {
                    if (wrote.indexOf(true) != wrote.lastIndexOf(true)) {
                        throw SqlError.refusal(
                                "commit a transaction that became read-only after it wrote to several shards",
                                "Committing on several shards takes one more write. Nothing was committed.",
                                "Leave out the change to READ ONLY.");
                    }
                });
    }

    private static Outcome requireCommitted(Outcome outcome, @Nullable Throwable failure) {
        if (failure != null) {
            SqlError error = Session.asError(Futures.cause(failure));
            throw error.isFatal() ? Forward.unknown(error) : error;
        }
        if (!outcome.tag().equals("COMMIT")) {
            throw SqlError.of(SqlState.IN_FAILED_SQL_TRANSACTION, "the transaction had failed on its shard");
        }
        return outcome;
    }

    /** After the writers, since a reader's locks may be what protects their work. Its failure loses nothing. */
    private CompletableFuture<?> commitReaders(Transaction transaction) {
        List<CompletableFuture<?>> awaited = new ArrayList<>(2);
        for (Participant participant : transaction.participants()) {
            participant.backend().prefaceNext(null);
            if (participant.hasBegun()
                    && !participant.wrote
                    && participant.backend().isOpen()) {
                CompletableFuture<?> ended = participant.link.command("COMMIT").exceptionally(failure -> null);
                if (transaction.explicit || participant.mayHoldState) {
                    awaited.add(ended);
                }
            }
        }
        return Futures.all(awaited).thenCompose(done -> finish(transaction, true));
    }

    /** Never fails. */
    CompletableFuture<?> rollback() {
        Transaction transaction = session.transactionOrNull();
        if (transaction == null) {
            return Session.DONE;
        }
        return undo(transaction).thenCompose(undone -> finish(transaction, false));
    }

    private CompletableFuture<?> undo(Transaction transaction) {
        transaction.stopJoining(ShardLink.transactionEnded());
        session.names().closePortals();
        return Futures.all(
                transaction.participants().stream().map(Endings::undo).toList());
    }

    private static CompletableFuture<?> undo(Participant participant) {
        return participant.stopWork().thenCompose(quiet -> {
            if (!participant.backend().isOpen() || !participant.backend().inTransaction()) {
                return Session.DONE;
            }
            return participant.link.command("ROLLBACK").handle((outcome, failure) -> {
                if (failure != null) {
                    participant.backend().close();
                }
                return null;
            });
        });
    }

    /** What an error does. With no savepoint to go back to, the shards' locks are freed at once. Never fails. */
    CompletableFuture<?> fail(SqlError error) {
        List.copyOf(session.running()).forEach(lifetime -> lifetime.fail(error));
        Transaction transaction = session.transactionOrNull();
        if (transaction == null || !transaction.explicit) {
            return rollback();
        }
        transaction.markFailed();
        if (transaction.savepointCount() > 0 && transaction.doomedBy() == null) {
            transaction.stopJoining(error);
            return Futures.all(transaction.participants().stream()
                    .map(Participant::stopWork)
                    .toList());
        }
        return undo(transaction).thenCompose(undone -> letGo(transaction, false));
    }

    private CompletableFuture<?> finish(Transaction transaction, boolean committed) {
        if (committed) {
            session.settings().commit();
        } else {
            session.settings().rollback();
        }
        CompletableFuture<?> settled = letGo(transaction, committed);
        session.transactionEnded(committed);
        return settled;
    }

    private CompletableFuture<?> letGo(Transaction transaction, boolean committed) {
        List<CompletableFuture<?>> steps = new ArrayList<>(0);
        for (Participant participant : transaction.takeParticipants()) {
            CompletableFuture<?> step = committed && !participant.unsettledNames.isEmpty()
                    ? session.effects()
                            .settleNames(participant)
                            .thenCompose(done -> session.kept().settle(participant))
                    : session.kept().settle(participant);
            if (!step.isDone()) {
                steps.add(step);
            }
        }
        if (transaction.schemaChanges != null) {
            steps.add(transaction.schemaChanges.finished(committed || transaction.committing));
            transaction.schemaChanges = null;
        }
        if (steps.isEmpty()) {
            return Session.DONE;
        }
        settling = Futures.all(steps);
        return settling;
    }

    /** Completes when the last transaction's connections have each been kept or returned. */
    CompletableFuture<?> settled() {
        return settling;
    }
}
