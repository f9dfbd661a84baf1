package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Dml;
import dev.drover.router.constraint.EntryCarrier;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** Decides when the entries of global indexes are carried: after each statement of which a shard says that it owes some. */
final class Entries {
    /** A refused commit goes in the shard's log, so it is only risked for a shape that has long had nothing to carry. */
    private static final int QUIET_RUNS_BEFORE_COMMITTING_AT_ONCE = 8;

    /** No client can give a savepoint this name. */
    private static final String TRIAL = "";

    private Entries() {}

    static boolean mayChange(Run run) {
        return run.isPlanned()
                && run.plan().mayWriteEntries()
                && run.map().shards().size() > 1;
    }

    static void requireTriggers(Run run) {
        if (run.plan().mayWriteEntries() && "replica".equalsIgnoreCase(run.setting("session_replication_role"))) {
            throw SqlError.refusal(
                    "run this statement while session_replication_role is replica",
                    "It may change a global index, and that setting turns off the triggers that keep it.",
                    "Reset session_replication_role first.");
        }
    }

    /** Whether a statement that is all of its transaction should be sent without BEGIN. Its answer must fit in memory. */
    static boolean mayCommitAtOnce(Run run) {
        if (!mayChange(run)
                || !(run.plan().statement() instanceof Dml)
                || run.plan().isObserved()) {
            return false;
        }
        ShapeNotes notes = ShapeNotes.of(run.plan());
        return (!notes.mayReturnRows || notes.insertsOneRow)
                && notes.runsWithoutEntries >= QUIET_RUNS_BEFORE_COMMITTING_AT_ONCE;
    }

    /** One round trip if the shard keeps its indexes by itself. If it can't, it refuses to commit, and all is undone. */
    static CompletableFuture<Outcome> commitAtOnce(
            Run run, Forward forward, Supplier<CompletableFuture<Outcome>> inTransaction) {
        return forward.send(new HeldAnswer(forward, Long.MAX_VALUE) {
            private boolean owed;

            @Override
            public void owesEntries() {
                owed = true;
                ShapeNotes.of(run.plan()).countRun(false, QUIET_RUNS_BEFORE_COMMITTING_AT_ONCE);
            }

            @Override
            boolean tryAgain(SqlError error) {
                if (!owed || error.isFatal() || error.is(SqlState.QUERY_CANCELED)) {
                    return false;
                }
                run.lifetime.decideHere();
                forward.endAs(Futures.attempt(inTransaction));
                return true;
            }
        });
    }

    /** Call it after a statement's last write, before the client hears that it has ended. */
    static CompletableFuture<Void> after(Run run) {
        return afterTellingHolder(run).exceptionally(failure -> {
            throw Session.asError(Futures.cause(failure)).with(EntryCarrier.HOLDER_SLOT, null);
        });
    }

    /** Runs a write under a savepoint of its own, so that a conflict on another shard can be undone. */
    static CompletableFuture<RowSource> trial(Run run, Function<Execution, CompletableFuture<RowSource>> write) {
        Transaction transaction = run.attempt.transaction();
        transaction.addSavepoint(TRIAL);
        Run trial = run.trial();
        return Futures.attempt(() -> write.apply(trial))
                .thenCompose(rows -> afterTellingHolder(trial).thenApply(carried -> rows))
                .thenCompose(rows -> transaction.releaseSavepoint(TRIAL).thenApply(released -> rows))
                .exceptionallyCompose(failure -> run.hasFailed() || transaction.doomedBy() != null
                        ? CompletableFuture.failedFuture(failure)
                        : undo(run, trial, Session.asError(failure))
                                .thenCompose(undone -> CompletableFuture.failedFuture(failure)));
    }

    /** Work on several shards fails with the first of them. The rest must not land after the rollback. */
    private static CompletableFuture<?> undo(Run run, Run trial, SqlError error) {
        trial.attempt.fail(error);
        return run.attempt
                .transaction()
                .stopWorkGently()
                .thenComposeAsync(stopped -> run.attempt.transaction().rollbackTo(TRIAL), run.loop())
                .thenCompose(undone -> run.attempt.transaction().releaseSavepoint(TRIAL));
    }

    /** A 23505 says where the other row is, which the client must not learn. */
    private static CompletableFuture<Void> afterTellingHolder(Run run) {
        Transaction transaction = run.attempt.transaction();
        List<Participant> owing = transaction.participants().stream()
                .filter(participant -> participant.backend().owesEntries())
                .toList();
        if (mayChange(run)) {
            transaction.mayWriteEntriesAtCommit |= run.plan().mayDeferCode();
            ShapeNotes.of(run.plan()).countRun(owing.isEmpty(), QUIET_RUNS_BEFORE_COMMITTING_AT_ONCE);
        }
        if (owing.isEmpty()) {
            return Session.DONE;
        }
        if (!transaction.committing) {
            run.lifetime.decideHere();
        }
        owing.forEach(participant -> participant.backend().forgetOwedEntries());
        List<Shard> from = owing.stream().map(Participant::shard).toList();
        return EntryCarrier.carry(run, from, (keyspace, slots) -> run.owners(keyspace, slots, Access.WRITE));
    }

    /** Deferred triggers can change more entries, so they are fired while those can still be carried. */
    static CompletableFuture<Void> beforeCommit(Run run, Transaction transaction) {
        if (!transaction.mayWriteEntriesAtCommit) {
            return after(run);
        }
        List<Shard> writers = transaction.participants().stream()
                .filter(participant -> participant.wrote && participant.hasBegun())
                .map(Participant::shard)
                .toList();
        return after(run)
                .thenCompose(carried -> run.join(writers, Access.WRITE))
                .thenCompose(links -> Futures.all(links.stream()
                        .map(link -> link.command("SET CONSTRAINTS ALL IMMEDIATE", RowSink.DISCARD, true))
                        .toList()))
                .thenCompose(fired -> after(run));
    }
}
