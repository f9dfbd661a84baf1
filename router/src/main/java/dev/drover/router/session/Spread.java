package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.query.QueryPlan;
import dev.drover.planner.query.QueryPlanner;
import dev.drover.planner.query.Step;
import dev.drover.planner.route.Effects;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Utility;
import dev.drover.planner.write.Upsert;
import dev.drover.router.copy.Copies;
import dev.drover.router.exec.Description;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSource;
import dev.drover.router.query.Explain;
import dev.drover.router.query.Fanout;
import dev.drover.router.query.FanoutSettings;
import dev.drover.router.write.Upserts;
import dev.drover.router.write.Writes;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Hands a statement that needs several shards to its plan. PostgreSQL checks and describes it first. */
final class Spread {
    /** A plan without pushdowns, which is cached apart from the usual one. */
    private record Plain(QueryPlan plan) {}

    private record AcrossKeys(@Nullable Upsert upsert) {}

    private Spread() {}

    static CompletableFuture<Outcome> run(Run run, ShardSet shards, Portal portal, Delivery delivery) {
        if (delivery.alone && run.plan().statement() instanceof Utility.Lock) {
            throw TransactionCommands.onlyInBlocks("LOCK TABLE");
        }
        return announce(run, shards, delivery)
                .thenCompose(announced -> TableCommands.lockAhead(run))
                .thenCompose(locked -> Dispatcher.withoutPosition(deliver(run, portal, delivery)));
    }

    /** Prepares the statement, and writes all of its answer that comes before the rows. */
    static CompletableFuture<Void> announce(Run run, ShardSet shards, Delivery delivery) {
        CompletableFuture<Description> described = prepare(run, shards);
        if (delivery.describe) {
            described = described.thenCompose(
                    description -> run.session.descriptions().ofPortal(run, description));
        }
        return described.thenAccept(description -> {
            run.attempt.requireAlive();
            delivery.announce(run.session.output(), description.columns(), run.resultFormats());
        });
    }

    static CompletableFuture<Outcome> deliver(Run run, Portal portal, Delivery delivery) {
        if (run.plan().statement() instanceof Utility.Copy) {
            return Copies.run(run).thenCompose(outcome -> {
                run.endCopy();
                return OneShard.carry(run).thenApply(carried -> outcome);
            });
        }
        if (isRead(run) && delivery.maxRows == 0) {
            return Departures.during(
                    run, () -> read(run, step -> Fanout.run(run, step, run.resultFormats(), run.toClient())));
        }
        return clientRows(run).thenCompose(rows -> run.session.dispatcher().fetch(run, portal, rows, delivery));
    }

    /** @param forClient whether the client fetches the rows, and not another statement */
    static CompletableFuture<RowSource> open(Run run, ShardSet shards, boolean forClient) {
        return prepare(run, shards)
                .thenCompose(description -> Dispatcher.withoutPosition(forClient ? clientRows(run) : rows(run)));
    }

    private static boolean isRead(Run run) {
        return run.plan().statement() instanceof Query && !ShapeNotes.of(run.plan()).hasWritingClause;
    }

    private static CompletableFuture<RowSource> clientRows(Run run) {
        return isRead(run) && LockingPortal.isNeeded(run)
                ? Departures.duringFetches(run, () -> LockingPortal.open(run))
                : rows(run);
    }

    private static CompletableFuture<RowSource> rows(Run run) {
        return run.plan().statement() instanceof Query
                ? Departures.duringFetches(run, () -> start(run))
                : Departures.during(run, () -> start(run));
    }

    private static CompletableFuture<RowSource> start(Run run) {
        if (isRead(run)) {
            return read(run, step -> Fanout.open(run, step, run.resultFormats()));
        }
        run.attempt.transaction().mayHaveMovedRows |= Writes.mayMoveRows(run);
        Upsert upsert = ShapeNotes.of(run.plan()).hasConflictClause
                ? run.plan()
                        .across(
                                run.source(),
                                AcrossKeys.class,
                                analysis -> new AcrossKeys(Upsert.of(analysis).orElse(null)))
                        .upsert()
                : null;
        return (upsert == null ? Writes.open(run) : Upserts.open(run, upsert, write -> Entries.trial(run, write)))
                .thenCompose(rows -> OneShard.carry(run).thenApply(carried -> rows));
    }

    /** Has PostgreSQL check the statement, and resolves its parameters' types, since a shard's part may use only some. */
    static CompletableFuture<Description> prepare(Run run, ShardSet shards) {
        Effects effects = run.effects();
        if (!effects.settings().isEmpty()) {
            throw SqlError.refusal(
                    "call set_config in a statement over several shards",
                    "Each shard would end up with a value of its own.",
                    "Call it in a statement of its own.");
        }
        FanoutSettings.requireAllowed(run, shards.size());
        run.spread();
        return run.session.descriptions().ofShape(run, run.plan()).thenApply(description -> {
            run.attempt.requireAlive();
            if (description.parameterTypes().length > run.parameters().count()) {
                throw SqlError.of(SqlState.UNDEFINED_PARAMETER, "there is no parameter $1");
            }
            run.resolveTypes(description.parameterTypes());
            return description;
        });
    }

    /** Runs the query's plan; or the one without pushdowns, if a pushed-down result has a type that can't travel. */
    static <T> CompletableFuture<T> read(Run run, Function<Step, CompletableFuture<T>> executor) {
        ShapeNotes notes = ShapeNotes.of(run.plan());
        boolean wasPlain = notes.needsPlainPlan;
        Supplier<CompletableFuture<T>> reading = () -> executor.apply(stepOf(run));
        // A locking LIMIT looks for more rows if some have been taken.
        boolean mayReadAgain = run.plan().locksRows() && notes.hasLimit;
        return Futures.attempt(mayReadAgain ? () -> run.atOneMoment(reading) : reading)
                .exceptionallyCompose(failure -> {
                    if (Ownership.mayStartOver(run, failure)) {
                        return run.session.ownership().settle(run, false).thenCompose(settled -> read(run, executor));
                    }
                    if (!Fanout.needsPlainPlan(failure) || wasPlain) {
                        return LateRefusals.explain(run, failure);
                    }
                    notes.needsPlainPlan = true;
                    return read(run, executor);
                });
    }

    /** Null if the query is refused, which {@link #read} explains. */
    static @Nullable Step stepOrNull(Run run) {
        try {
            return stepOf(run);
        } catch (SqlError refused) {
            return null;
        }
    }

    private static Step stepOf(Run run) {
        if (ShapeNotes.of(run.plan()).needsPlainPlan || !FanoutSettings.of(run).pushdown()) {
            return run.plan()
                    .across(run.source(), Plain.class, analysis -> new Plain(QueryPlanner.plan(analysis, false)))
                    .plan
                    .root();
        }
        return run.plan()
                .across(run.source(), QueryPlan.class, analysis -> QueryPlanner.plan(analysis, true))
                .root();
    }

    static CompletableFuture<Outcome> explain(Run run, Utility.Explain explain, Portal portal, Delivery delivery) {
        Session session = run.session;
        boolean creates = explain.statement() instanceof Utility.CreateAs
                || (explain.statement() instanceof Query query && query.into() != null);
        if (creates && explain.analyze()) {
            throw SqlError.refusal(
                    "create a relation under EXPLAIN ANALYZE",
                    "Every shard must get the relation, and EXPLAIN would make it on one.",
                    "Explain its query, and create it in a statement of its own.");
        }
        return session.descriptions()
                .announce(run, delivery)
                .thenCompose(announced -> session.dispatcher().locate(run, false))
                .thenCompose(shards ->
                        shards.size() > 1 ? explainPlan(run, explain, shards) : explainOn(run, explain, shards))
                .thenCompose(rows -> session.dispatcher().fetch(run, portal, rows, delivery))
                .thenCompose(outcome -> OneShard.carry(run).thenApply(carried -> outcome));
    }

    private static CompletableFuture<RowSource> explainOn(Run run, Utility.Explain explain, ShardSet shards) {
        Shard shard = shards.isAny() ? run.anyShard() : shards.first();
        return Explain.onShard(run, shard, run.access(), run.source().text(), explain);
    }

    private static CompletableFuture<RowSource> explainPlan(Run run, Utility.Explain explain, ShardSet shards) {
        Run inner = run.inner(run.source().slice(explain.statement().span()), run.parameters(), run.resultFormats());
        return run.session.planning().plan(inner).thenCompose(planned -> {
            if (explain.statement() instanceof Utility || explain.statement() instanceof Command) {
                throw SqlError.refusal(
                        "explain this statement over several shards",
                        "It runs as several statements, on shards " + shards + ".",
                        "Explain its SELECT.");
            }
            inner.routeBy(run.map());
            inner.gatesToConfirm = run.gatesToConfirm;
            return prepare(inner, shards)
                    .thenCompose(description -> isRead(inner)
                            ? read(inner, step -> Explain.ofPlan(inner, step, explain))
                            : Explain.ofWrite(inner, Writes.outline(inner), explain, () -> rows(inner)));
        });
    }
}
