package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Utility;
import dev.drover.router.backend.Lease;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardLink;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decides where each statement runs: in the session, on one shard, on several, or as a change of schema. */
final class Dispatcher {
    /** The answer to a statement with nothing in it. */
    static final Outcome EMPTY = new Outcome("");

    private static final Source FUNCTION_CALL = Source.of("SELECT");

    private final Session session;
    private final Commands commands;
    private final OneShard oneShard;
    private final Substitutions substitutions;

    Dispatcher(Session session) {
        this.session = session;
        commands = new Commands(session);
        oneShard = new OneShard(session);
        substitutions = new Substitutions(session);
    }

    Substitutions substitutions() {
        return substitutions;
    }

    OneShard oneShard() {
        return oneShard;
    }

    /** Runs the portal, or goes on with it, and writes all of the answer but its last message. */
    CompletableFuture<Outcome> execute(Portal portal, Delivery delivery) {
        if (portal.statement.source == null) {
            delivery.announceNoRows(session.output());
            return CompletableFuture.completedFuture(EMPTY);
        }
        Run run = portal.run != null
                ? portal.run
                : new Run(session, portal.statement, portal.parameters, portal.resultFormats);
        portal.run = run;
        return watch(portal, run, () -> {
            requireUsable(run);
            if (portal.finalTag != null) {
                return again(portal.finalTag);
            }
            return portal.rows != null ? fetch(run, portal, portal.rows, delivery) : perform(run, portal, delivery);
        });
    }

    private CompletableFuture<Outcome> watch(Portal portal, Run run, Supplier<CompletableFuture<Outcome>> work) {
        session.mirroring().statementStarts(run);
        return run.lifetime.watch(work).handle((outcome, failure) -> {
            session.mirroring().statementEnded(run, outcome);
            if (failure != null) {
                SqlError error = Session.asError(failure);
                portal.close();
                session.metering().announce(run, error);
                session.metering().finish(run.lifetime, null);
                throw portal.statement.locate(CodeErrors.hinted(run, error));
            }
            if (!outcome.isSuspended()) {
                portal.finalTag = outcome == Forward.DELIVERED ? "SELECT" : outcome.tag();
                portal.close();
                run.lifetime.count();
                session.metering().announce(run, null);
                session.metering().finish(run.lifetime, outcome);
            }
            return outcome;
        });
    }

    private static CompletableFuture<Outcome> again(String finalTag) {
        if (!finalTag.startsWith("SELECT")) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "the portal has run, and cannot be run again");
        }
        return CompletableFuture.completedFuture(Outcome.of("SELECT", 0));
    }

    /** Only its end is allowed in a transaction that has failed. */
    void requireUsable(Run run) {
        Transaction transaction = session.transactionOrNull();
        if (transaction == null || (!transaction.failed && transaction.doomedBy() == null)) {
            return;
        }
        Command command = run.statement().commandOrNull();
        if (command != null && Commands.endsFailure(command)) {
            return;
        }
        SqlError doomedBy = transaction.doomedBy();
        throw transaction.failed || doomedBy == null
                ? SqlError.of(
                        SqlState.IN_FAILED_SQL_TRANSACTION,
                        "current transaction is aborted, commands ignored until end of transaction block")
                : doomedBy;
    }

    CompletableFuture<Outcome> perform(Run run, Portal portal, Delivery delivery) {
        Command command = run.statement().commandOrNull();
        if (command != null) {
            return commands.run(run, command, portal, delivery);
        }
        return session.planning().plan(run).thenCompose(planned -> route(run, portal, delivery));
    }

    /** Runs a statement that stands for the client's, such as the one that EXECUTE names. */
    CompletableFuture<Outcome> performPart(Run part, Portal portal, Delivery delivery) {
        return withoutPosition(Futures.attempt(() -> perform(part, portal, delivery)));
    }

    /** A position in text that the client didn't send would mislead. */
    static <T> CompletableFuture<T> withoutPosition(CompletableFuture<T> work) {
        return work.exceptionally(failure -> {
            throw Session.asError(failure).with(SqlError.POSITION, null);
        });
    }

    private CompletableFuture<Outcome> route(Run run, Portal portal, Delivery delivery) {
        Plan plan = run.plan();
        Statement statement = plan.statement();
        if (innerOf(statement) instanceof Command.Execute execute) {
            return commands.prepared().inline(run, execute).thenCompose(part -> performPart(part, portal, delivery));
        }
        if (statement instanceof Utility.Explain explain && run.map().shards().size() > 1) {
            return Spread.explain(run, explain, portal, delivery);
        }
        if (Definitions.changesSchema(run)) {
            return Definitions.run(run, portal, delivery);
        }
        Clients.Ticket canceled = CancelCalls.targetOf(run);
        if (canceled != null) {
            return CancelCalls.run(run, canceled, portal, delivery);
        }
        List<Run> lockingCursors = session.cursors().locking();
        Run confined = lockingCursors.isEmpty() ? null : ForeignWrites.confine(run, lockingCursors);
        if (confined != null) {
            return performPart(confined, portal, delivery);
        }
        if (substitutions.areNeeded(run, delivery.alone)) {
            return substitutions.perform(run, portal, delivery);
        }
        Entries.requireTriggers(run);
        SoleKey key = SoleKey.of(plan.footprint(), run.map(), run.arguments());
        CompletableFuture<?> turn = key == null ? null : session.keyAdmission().admit(run, key, delivery.alone);
        return turn == null
                ? runAdmitted(run, key, portal, delivery)
                : turn.thenCompose(admitted -> runAdmitted(run, key, portal, delivery));
    }

    private CompletableFuture<Outcome> runAdmitted(Run run, @Nullable SoleKey key, Portal portal, Delivery delivery) {
        Delivery gated =
                delivery.alone && session.ownership().needsTransaction(run) ? delivery.inTransaction() : delivery;
        CompletableFuture<Outcome> outcome = locate(run, gated.alone).thenCompose(shards -> {
            Lookups lookups = shards.size() > 1 ? Lookups.of(run, shards, portal, gated) : null;
            if (lookups != null) {
                return lookups.run();
            }
            session.metering().start(run, shards, key);
            run.lifetime.touches(Math.max(1, shards.size()));
            if (PositionedWrites.needsRouter(run)) {
                return PositionedWrites.run(run, shards, portal, gated);
            }
            if (needsPlan(run, shards)) {
                return Spread.run(run, shards, portal, gated);
            }
            return needsWatch(run)
                    ? session.descriptions()
                            .announce(run, gated)
                            .thenCompose(announced -> openOnOne(run, shards))
                            .thenCompose(rows -> fetch(run, portal, rows, gated))
                    : oneShard.run(run, shards, portal, gated);
        });
        return run.isScoped() ? withoutPosition(outcome) : outcome;
    }

    private static boolean needsPlan(Run run, ShardSet shards) {
        return shards.size() > 1
                || run.needsPinning()
                || (!run.map().transits().isEmpty() && MovingWrites.needsPlan(run));
    }

    private static boolean needsWatch(Run run) {
        return !run.map().transits().isEmpty() && MovingWrites.mayMissRow(run);
    }

    private CompletableFuture<RowSource> openOnOne(Run run, ShardSet shards) {
        return needsWatch(run)
                ? Departures.duringFetches(run, () -> oneShard.open(run, shards))
                : oneShard.open(run, shards);
    }

    private static @Nullable Statement innerOf(Statement statement) {
        if (statement instanceof Utility.Explain explain) {
            return explain.statement() instanceof Utility.CreateAs create ? create.query() : explain.statement();
        }
        return statement instanceof Utility.CreateAs create ? create.query() : null;
    }

    /** Plans the statement, and finds its shards. */
    CompletableFuture<ShardSet> place(Run run, boolean alone) {
        return session.planning().plan(run).thenCompose(planned -> locate(run, alone));
    }

    /** The planned statement's shards, once they own its slots and the transaction's isolation level is safe there. */
    CompletableFuture<ShardSet> locate(Run run, boolean alone) {
        return session.ownership().settle(run, alone).thenCompose(settled -> admit(run, alone));
    }

    private CompletableFuture<ShardSet> admit(Run run, boolean alone) {
        String cursor = ShapeNotes.of(run.plan()).currentOf;
        CompletableFuture<ShardSet> located = cursor == null
                ? CompletableFuture.completedFuture(shards(run))
                : session.cursors().shardOf(run, cursor).thenApply(run.map()::only);
        return located.thenCompose(shards -> {
            ShardSet fixed = shards.isAny() && (run.hasMoment() || Snapshots.needsFixedShard(run))
                    ? run.map().only(run.anyShard())
                    : shards;
            CodeConstraints.admit(run, fixed, alone);
            return Snapshots.admit(run, fixed, alone).thenApply(admitted -> fixed);
        });
    }

    ShardSet shards(Run run) {
        Plan plan = run.plan();
        Lease sequences = session.effects().sequences.lease();
        if (sequences != null
                && plan.effects().has(Effects.Kind.READS_SEQUENCE_STATE)
                && plan.footprint().parts().isEmpty()
                && !plan.mayWrite()) {
            return run.map().only(sequences.backend().shard());
        }
        return plan.footprint().shards(run.map(), run.arguments());
    }

    /** Bind without Execute: a query gets its snapshot, and its arguments are checked, now. */
    CompletableFuture<?> bind(Portal portal) {
        if (portal.statement.source == null) {
            return Session.DONE;
        }
        Run run = new Run(session, portal.statement, portal.parameters, portal.resultFormats);
        return run.lifetime.watch(() -> {
            requireUsable(run);
            if (run.statement().commandOrNull() != null) {
                return Session.DONE;
            }
            return session.planning().plan(run).thenCompose(planned -> {
                if (!(run.plan().statement() instanceof Query) || run.mayWrite() || Definitions.changesSchema(run)) {
                    return Session.DONE;
                }
                portal.run = run;
                return open(run, true).thenAccept(rows -> portal.rows = rows);
            });
        });
    }

    /** Plans and opens a statement that another runs. */
    CompletableFuture<RowSource> openPart(Run part) {
        return session.planning().plan(part).thenCompose(planned -> open(part, false));
    }

    private CompletableFuture<RowSource> open(Run run, boolean forClient) {
        return substitutions.apply(
                run,
                false,
                told -> locate(told, false)
                        .thenCompose(shards -> needsPlan(told, shards)
                                ? Spread.open(told, shards, forClient)
                                : openOnOne(told, shards)));
    }

    /** Sends the next rows of an open result. */
    CompletableFuture<Outcome> fetch(Run run, Portal portal, RowSource rows, Delivery delivery) {
        portal.rows = rows;
        run.attempt.transaction().enterWhereBegun();
        return rows.fetch(delivery.maxRows, run.toClient());
    }

    /** A link on the one shard that can work out these expressions. */
    CompletableFuture<ShardLink> linkForExpressions(Run select) {
        return place(select, false).thenCompose(shards -> {
            if (shards.size() > 1) {
                throw SqlError.refusal(
                        "work out these arguments",
                        "They need several shards.",
                        "Compute them in a query of their own.");
            }
            return oneShard.enlist(select, shards, false).thenApply(select::link);
        });
    }

    /** The protocol's function call, with which drivers reach large objects. Those are the home shard's. */
    CompletableFuture<Outcome> callFunction(byte[] frame) {
        Run run = Run.internal(session, FUNCTION_CALL);
        boolean alone = session.transactionOrNull() == null;
        return run.lifetime.watch(() -> {
            requireUsable(run);
            return run.enlist(run.map().home(), Access.WRITE, alone).thenCompose(home -> {
                run.lifetime.letShardsDecide();
                return new Forward(run, home.backend(), Delivery.simple(alone)).asFunctionCall(frame);
            });
        });
    }

    /** Null, with nothing done, unless the statement can go right behind those that are running. */
    @Nullable
    CompletableFuture<Outcome> tryStream(Portal portal, Delivery delivery) {
        Participant target = oneShard.streamingTo();
        if (target == null || portal.statement.source == null || portal.statement.commandOrNull() != null) {
            return null;
        }
        Run run = new Run(session, portal.statement, portal.parameters, portal.resultFormats);
        SoleKey key;
        try {
            if (!session.planning().tryPlan(run)
                    || !OneShard.isPlain(run, delivery)
                    || CancelCalls.targetOf(run) != null
                    || substitutions.areNeeded(run, false)
                    || !session.ownership().isPlain(run)) {
                return null;
            }
            ShardSet shards = shards(run);
            if (shards.size() != 1 || !shards.first().equals(target.shard())) {
                return null;
            }
            key = SoleKey.of(run.plan().footprint(), run.map(), run.arguments());
            if (key != null && session.keyAdmission().isLimited(key)) {
                return null;
            }
        } catch (SqlError raisedAgainInItsTurn) {
            return null;
        }
        portal.run = run;
        return watch(portal, run, () -> {
            run.attempt.transaction();
            run.lifetime.touches(1);
            session.metering().start(run, run.map().only(target.shard()), key);
            return oneShard.forward(run, Enlistment.use(run, target, run.access(), false), portal, delivery);
        });
    }
}
