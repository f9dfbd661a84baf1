package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Source;
import dev.drover.planner.write.Substitution;
import dev.drover.planner.write.WriteSql;
import dev.drover.router.ddl.SequenceRequests;
import dev.drover.router.exec.BlockingExecution;
import dev.drover.router.exec.Outcome;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Runs the statements that need Drover's functions in place of PostgreSQL's: for the time, sequences, ctids, snapshots and catalogs. */
final class Substitutions {
    final Currvals currvals;

    private final Session session;
    private final Clock clock;

    Substitutions(Session session) {
        this.session = session;
        clock = new Clock(session);
        currvals = new Currvals(session);
    }

    /** Whether the planned statement is to run through {@link #perform}. */
    boolean areNeeded(Run run, boolean alone) {
        ShapeNotes notes = ShapeNotes.of(run.plan());
        return Introspections.formOf(run) != null
                || (run.map().shards().size() > 1
                        && (notes.setval != null
                                || notes.sameRow != null
                                || clock.mustTell(run, alone)
                                || currvals.mustTell(run)
                                || SharedSnapshots.exports(run)));
    }

    CompletableFuture<Outcome> perform(Run run, Portal portal, Delivery delivery) {
        Substitution<String> setval = ShapeNotes.of(run.plan()).setval;
        if (setval == null || run.map().shards().size() == 1) {
            return apply(run, delivery.alone, part -> session.dispatcher().perform(part, portal, delivery));
        }
        Delivery whole = delivery.inTransaction().withoutRowLimit();
        return SequenceRequests.allow(run)
                .thenCompose(allowed ->
                        as(run, setval, "", part -> session.dispatcher().perform(part, portal, whole)))
                .thenCompose(outcome -> {
                    run.lifetime.decideHere();
                    return CompletableFuture.runAsync(
                                    () -> SequenceRequests.grant(new BlockingExecution(run)),
                                    Thread::startVirtualThread)
                            .whenCompleteAsync((granted, failure) -> {}, session.loop())
                            .thenApply(granted -> outcome);
                });
    }

    /** Hands the work the planned statement; or, if its shards must be told a time or currval, a planned part that does. */
    <T> CompletableFuture<T> apply(Run run, boolean alone, Function<Run, CompletableFuture<T>> work) {
        Function<Run, CompletableFuture<T>> next = part -> apply(part, alone, work);
        Substitution<String> form = Introspections.formOf(run);
        if (form != null) {
            return Introspections.gather(run)
                    .thenCompose(values -> as(run, form, values, part -> {
                        part.isIntrospected = true;
                        return next.apply(part);
                    }));
        }
        if (run.map().shards().size() == 1) {
            return work.apply(run);
        }
        Substitution<String> sameRow = ShapeNotes.of(run.plan()).sameRow;
        if (sameRow != null) {
            return as(run, sameRow, "", next);
        }
        if (SharedSnapshots.exports(run)) {
            Substitution<String> export = Objects.requireNonNull(ShapeNotes.of(run.plan()).export);
            return SharedSnapshots.export(run).thenCompose(id -> as(run, export, id, next));
        }
        if (currvals.mustTell(run)) {
            Substitution<String> reads = Objects.requireNonNull(ShapeNotes.of(run.plan()).currval);
            return currvals.gather(run).thenCompose(values -> as(run, reads, values, next));
        }
        if (!clock.mustTell(run, alone)) {
            return work.apply(run);
        }
        return clock.permitted(run).thenCompose(calls -> {
            run.isTimed = true;
            return calls == null
                    ? work.apply(run)
                    : clock.times(run, alone).thenCompose(times -> as(run, calls, times, next));
        });
    }

    private <V, T> CompletableFuture<T> as(
            Run run, Substitution<V> substitution, V values, Function<Run, CompletableFuture<T>> work) {
        Source source = run.source();
        Run part = run.inner(
                WriteSql.statement(substitution.render(source, values), source), run.parameters(), run.resultFormats());
        part.isTimed = run.isTimed;
        part.isIntrospected = run.isIntrospected;
        return session.planning().plan(part).thenCompose(work).exceptionally(failure -> {
            SqlError error = Session.asError(failure);
            String position = error.fields().get(SqlError.POSITION);
            throw position == null
                    ? error
                    : error.with(
                            SqlError.POSITION,
                            Integer.toString(
                                    substitution.originalPosition(source, values, Integer.parseInt(position))));
        });
    }
}
