package dev.drover.router.session;

import dev.drover.planner.sql.Command;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import java.util.concurrent.CompletableFuture;

/** Sends each statement about the session to the part that keeps that state. */
final class Commands {
    private final Session session;
    private final TransactionCommands transactions;
    private final SettingCommands settings;
    private final PreparedCommands prepared;

    Commands(Session session) {
        this.session = session;
        transactions = new TransactionCommands(session);
        settings = new SettingCommands(session);
        prepared = new PreparedCommands(session);
    }

    /** Whether it may run in a transaction that has failed. */
    static boolean endsFailure(Command command) {
        return command instanceof Command.Commit
                || command instanceof Command.Rollback
                || command instanceof Command.RollbackTo
                || command instanceof Command.PrepareTransaction;
    }

    PreparedCommands prepared() {
        return prepared;
    }

    CompletableFuture<Outcome> run(Run run, Command command, Portal portal, Delivery delivery) {
        if (!(command instanceof Command.Execute
                || command instanceof Command.Show
                || command instanceof Command.Fetch)) {
            delivery.announceNoRows(session.output());
        }
        boolean alone = delivery.alone;
        return switch (command) {
            case Command.Begin begin -> transactions.begin(run, begin);
            case Command.Commit commit -> transactions.commit(run, commit.chain());
            case Command.Rollback rollback -> transactions.rollback(run, rollback.chain());
            case Command.Savepoint savepoint -> transactions.savepoint(run, savepoint.name());
            case Command.Release release -> transactions.release(run, release.name());
            case Command.RollbackTo rollback -> transactions.rollbackTo(run, rollback.name());
            case Command.PrepareTransaction prepare -> transactions.prepare(run, prepare.id());
            case Command.FinishPrepared finish -> atHome(run, alone, false);
            case Command.SetTransaction set -> transactions.setTransaction(run, set.modes(), alone);
            case Command.SetSnapshot snapshot ->
                run.map().shards().size() > 1 ? SharedSnapshots.adopt(run, snapshot.id()) : atHome(run, alone, false);
            case Command.SetConstraints constraints -> transactions.setConstraints(run, constraints, alone);
            case Command.Set set -> settings.set(run, set, alone);
            case Command.Reset reset -> settings.reset(run, reset, alone);
            case Command.Show show when ShardHealth.isAskedBy(show) -> ShardHealth.show(run, portal, delivery);
            case Command.Show show when OwnSettings.covers(show) -> OwnSettings.show(run, show, portal, delivery);
            case Command.Show show ->
                session.inquiries()
                        .enlistAny(run, alone)
                        .thenCompose(participant ->
                                session.dispatcher().oneShard().forward(run, participant, portal, delivery));
            case Command.Discard discard -> discard(run, discard.what(), alone);
            case Command.Prepare prepare -> prepared.prepare(run, prepare);
            case Command.Execute execute ->
                prepared.resolve(run, execute)
                        .thenCompose(part -> session.dispatcher().performPart(part, portal, delivery));
            case Command.Deallocate deallocate -> prepared.deallocate(deallocate);
            case Command.Declare declare -> session.cursors().declare(run, declare, alone);
            case Command.Fetch fetch -> session.cursors().fetch(run, fetch, portal, delivery);
            case Command.Close close -> session.cursors().close(run, close, alone);
            case Command.Listen listen -> atHome(run, alone, true);
            case Command.Unlisten unlisten -> atHome(run, alone, true);
            case Command.Notify notify -> atHome(run, alone, false);
        };
    }

    private CompletableFuture<Outcome> atHome(Run run, boolean alone, boolean changesState) {
        return run.enlist(run.map().home(), Access.WRITE, alone).thenCompose(participant -> {
            participant.mayHoldState |= changesState;
            run.lifetime.letShardsDecide();
            return run.link(participant).command(run.source().text(), RowSink.DISCARD, true);
        });
    }

    private CompletableFuture<Outcome> discard(Run run, Command.Discard.What what, boolean alone) {
        return switch (what) {
            case PLANS -> CompletableFuture.completedFuture(new Outcome("DISCARD PLANS"));
            case SEQUENCES -> {
                session.effects().sequences.discard();
                yield atHome(run, alone, false);
            }
            case TEMP ->
                atHome(run, alone, true)
                        .thenCompose(
                                outcome -> Definitions.inspectTemporaries(run).thenApply(inspected -> outcome));
            case ALL -> {
                if (!alone) {
                    throw TransactionCommands.notInBlocks("DISCARD ALL");
                }
                session.names().closeNamedStatements();
                session.cursors().closeAll();
                session.effects().sequences.discard();
                session.settings().discardAll();
                yield session.kept().releaseAll().thenApply(wiped -> new Outcome("DISCARD ALL"));
            }
        };
    }
}
