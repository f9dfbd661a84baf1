package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Utility;
import dev.drover.router.backend.Pace;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.failover.Replica;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Runs a statement that one shard can answer as it stands. */
final class OneShard {
    private final Session session;
    private @Nullable Participant streamingTo;

    OneShard(Session session) {
        this.session = session;
    }

    /** Whether the statement is one round trip, with nothing for the router to do after it. */
    static boolean isPlain(Run run, Delivery delivery) {
        Plan plan = run.plan();
        return (plan.statement() instanceof Query || plan.statement() instanceof Dml)
                && ShapeNotes.of(plan).currentOf == null
                && !ShapeNotes.of(plan).listsPreparedStatements
                && !Definitions.changesSchema(run)
                && !needsFollowUp(run)
                && !mayBeSuspended(run, delivery);
    }

    private static boolean needsFollowUp(Run run) {
        return Entries.mayChange(run) || needsMoreThanEntries(run);
    }

    private static boolean needsMoreThanEntries(Run run) {
        Effects effects = run.effects();
        return carriesReferenceRows(run) || !effects.settings().isEmpty() || effects.has(Effects.Kind.OPAQUE);
    }

    private static boolean carriesReferenceRows(Run run) {
        return run.isPlanned()
                && run.plan().mayWriteReference()
                && (run.map().shards().size() > 1 || run.cluster().changing().contains(ClusterState.SET_OF_SHARDS));
    }

    private static boolean mayBeSuspended(Run run, Delivery delivery) {
        if (delivery.maxRows == 0 || delivery.alone) {
            return false;
        }
        return !run.isPlanned() || ShapeNotes.of(run.plan()).mayReturnRows;
    }

    /** The shard that is running the client's latest plain statement, if more can safely be sent behind it. */
    @Nullable
    Participant streamingTo() {
        Participant target = streamingTo;
        Transaction transaction = session.transactionOrNull();
        if (target == null || transaction == null || transaction.on(target.shard()) != target) {
            return null;
        }
        return target.isCaughtUp() && !target.backend().isFull() ? target : null;
    }

    CompletableFuture<Outcome> run(Run run, ShardSet shards, Portal portal, Delivery delivery) {
        Replica replica = session.replicaReads().choose(run, shards, delivery);
        if (replica == null) {
            return onPrimary(run, shards, portal, delivery);
        }
        return ReplicaRead.run(run, replica, delivery, () -> onPrimary(run, shards, portal, delivery));
    }

    private CompletableFuture<Outcome> onPrimary(Run run, ShardSet shards, Portal portal, Delivery asked) {
        boolean isCopyIn = run.plan().statement() instanceof Utility.Copy copy && copy.from();
        if (asked.alone && asked.maxRows == 0 && Entries.mayCommitAtOnce(run) && !needsMoreThanEntries(run)) {
            return enlist(run, shards, true)
                    .thenCompose(on -> Entries.commitAtOnce(
                            run,
                            new Forward(run, on.backend(), asked),
                            () -> onPrimary(run, shards, portal, asked.inTransaction())));
        }
        if (asked.alone && run.effects().has(Effects.Kind.ENDS_TRANSACTION)) {
            return committing(run, shards, portal, asked);
        }
        // A driver's scope lasts for one batch unless there is a transaction.
        boolean outlastsScope = session.driverScope().isSet() && !isPlain(run, asked);
        // In the extended protocol, the Sync behind a COPY FROM is ignored, and a later one ends the transaction.
        Delivery delivery =
                carriesReferenceRows(run) || Entries.mayChange(run) || outlastsScope || (isCopyIn && !asked.simple)
                        ? asked.inTransaction()
                        : asked;
        if (ShapeNotes.of(run.plan()).listsPreparedStatements) {
            Delivery whole = delivery.withoutRowLimit();
            return enlist(run, shards, whole.alone)
                    .thenCompose(on -> OwnPreparedStatements.during(run, on, () -> forward(run, on, portal, whole)));
        }
        if (!delivery.alone || !run.plan().isPure() || !(run.plan().statement() instanceof Query)) {
            return enlist(run, shards, delivery.alone).thenCompose(on -> forward(run, on, portal, delivery));
        }
        Pace pace = ShapeNotes.of(run.plan()).pace;
        if (pace.qualifies() && delivery.maxRows == 0 && Pipelined.isAllowed(session)) {
            Shard shard = shards.isAny() ? session.anyShard() : shards.first();
            CompletableFuture<Outcome> pipelined =
                    Pipelined.start(run, shard, delivery, pace, () -> timed(run, shards, delivery));
            if (pipelined != null) {
                return pipelined;
            }
        }
        return timed(run, shards, delivery);
    }

    /** Code that commits can't run inside BEGIN. The shard then keeps global indexes by itself, or refuses the commit. */
    private CompletableFuture<Outcome> committing(Run run, ShardSet shards, Portal portal, Delivery asked) {
        Delivery delivery = carriesReferenceRows(run) || session.driverScope().isSet() ? asked.inTransaction() : asked;
        return enlist(run, shards, delivery.alone)
                .thenCompose(on -> forward(run, on, portal, delivery))
                .exceptionally(failure -> {
                    SqlError error = Session.asError(failure);
                    throw delivery.alone ? error : CodeErrors.insideBegin(error);
                });
    }

    private CompletableFuture<Outcome> timed(Run run, ShardSet shards, Delivery delivery) {
        return enlist(run, shards, true)
                .thenCompose(
                        on -> new Forward(run, on.backend(), delivery).timed().send());
    }

    CompletableFuture<Participant> enlist(Run run, ShardSet shards, boolean alone) {
        if (shards.isAny()) {
            return session.inquiries().onAnyShard(shard -> run.enlist(shard, run.access(), alone), run);
        }
        run.attempt.transaction().dropIdleExcept(shards.first());
        return run.enlist(shards.first(), run.access(), alone);
    }

    CompletableFuture<Outcome> forward(Run run, Participant on, Portal portal, Delivery delivery) {
        if (mayBeSuspended(run, delivery)) {
            return session.descriptions()
                    .announce(run, delivery)
                    .thenCompose(announced -> bind(run, on))
                    .thenCompose(rows -> session.dispatcher().fetch(run, portal, rows, delivery));
        }
        Forward forward = new Forward(run, on.backend(), delivery);
        if (Entries.mayChange(run)) {
            forward.withholdRows();
        }
        CompletableFuture<Outcome> answered = forward.send();
        if (needsFollowUp(run)) {
            return answered.thenCompose(outcome -> followUp(run, on).thenApply(done -> {
                forward.releaseRows();
                return outcome;
            }));
        }
        if (delivery.alone || delivery.simple || !run.isPlanned() || !isPlain(run, delivery)) {
            return answered;
        }
        streamingTo = on;
        return answered.whenComplete((outcome, failure) -> {
            if (failure != null || session.running().size() <= 1) {
                streamingTo = null;
            }
        });
    }

    private CompletableFuture<?> followUp(Run run, Participant on) {
        CompletableFuture<?> readBack = session.effects().after(run, on);
        return readBack.thenCompose(done -> carry(run));
    }

    /** Takes what a statement's writes mean for other shards to them. */
    static CompletableFuture<Void> carry(Run run) {
        return SequenceHolder.undisturbedBy(
                run, () -> carryReferenceRows(run).thenCompose(carried -> Entries.after(run)));
    }

    /** A write to a reference table runs on the home shard, and the rows that result go to the others. */
    private static CompletableFuture<Void> carryReferenceRows(Run run) {
        if (!carriesReferenceRows(run)) {
            return Session.DONE;
        }
        run.lifetime.decideHere();
        run.attempt.transaction().wroteReferenceTable = true;
        return run.session.services().references().carry(run);
    }

    CompletableFuture<RowSource> open(Run run, ShardSet shards) {
        return enlist(run, shards, false).thenCompose(on -> bind(run, on));
    }

    private CompletableFuture<RowSource> bind(Run run, Participant on) {
        Request request = Request.of(run.source().text(), run.parameters(), run.resultFormats());
        CompletableFuture<ShardPortal> bound;
        if (run.hasMoment() && !ShapeNotes.of(run.plan()).hasWritingClause) {
            bound = run.openTogether(List.of(new ShardRequest(on.shard(), request)))
                    .thenApply(List::getFirst);
        } else {
            ShardPortal portal = run.link(on).open(run.isReusable() ? request.prepared() : request);
            bound = portal.bound().thenApply(done -> portal);
        }
        if (!needsFollowUp(run)) {
            return bound.thenApply(portal -> portal);
        }
        return bound.thenApply(portal -> new RowSource() {
            @Override
            public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
                return portal.fetch(maxRows, sink)
                        .thenCompose(outcome -> followUp(run, on).thenApply(done -> outcome));
            }

            @Override
            public void close() {
                portal.close();
            }
        });
    }
}
