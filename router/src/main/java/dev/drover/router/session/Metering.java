package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.schema.Relation;
import dev.drover.router.exec.Outcome;
import dev.drover.router.load.Cost;
import dev.drover.router.load.LockSampler;
import dev.drover.router.observe.Finished;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Adds a client's statements to its event loop's tally of load. */
final class Metering {
    /** A statement that has been admitted and has found its shards. */
    record Started(Plan plan, ShardSet shards, @Nullable SoleKey key, long atNanos) {}

    private final Session session;
    private long countedRows;
    private long countedBytes;

    Metering(Session session) {
        this.session = session;
    }

    void start(Run run, ShardSet shards, @Nullable SoleKey key) {
        session.keyAdmission().note(run.plan());
        ShardSet touched = shards.isAny() ? run.map().only(session.anyShard()) : shards;
        run.lifetime.started = new Started(run.plan(), touched, key, System.nanoTime());
    }

    /** Tells whoever traces or logs statements, before the statement is {@linkplain #finish finished}. */
    void announce(Run run, @Nullable SqlError error) {
        Consumer<Finished> listener = session.services().observers().listener();
        if (listener != null) {
            Started started = run.lifetime.started;
            listener.accept(new Finished(
                    session.settings().currentRole(),
                    Objects.requireNonNull(run.statement().source),
                    run.isPlanned() ? run.plan() : null,
                    started == null ? List.of() : started.shards.list(),
                    started == null ? null : started.key,
                    run.cluster().epoch(),
                    run.map(),
                    run.lifetime.ageNanos(),
                    error,
                    session.settings().get("drover.traceparent")));
        }
    }

    /** Counts a running statement towards a key. */
    static void attribute(Lifetime lifetime, SoleKey key) {
        Started started = lifetime.started;
        if (started != null) {
            lifetime.started = new Started(started.plan, started.shards, key, started.atNanos);
        }
    }

    /** Statements end in the order of their answers, so all that was sent since the last is this one's. */
    void finish(Lifetime lifetime, @Nullable Outcome outcomeUnlessFailed) {
        ClientOutput output = session.output();
        long rows = outcomeUnlessFailed == null || outcomeUnlessFailed == Forward.DELIVERED
                ? output.rowsSent() - countedRows
                : outcomeUnlessFailed.rows();
        long bytes = output.bytesSent() - countedBytes;
        countedRows = output.rowsSent();
        countedBytes = output.bytesSent();
        Started started = lifetime.started;
        if (started != null) {
            lifetime.started = null;
            if (!started.plan.watchesCluster()) {
                long nanos = System.nanoTime() - started.atNanos;
                Cost cost = new Cost(started.plan.mayWrite(), outcomeUnlessFailed == null, nanos, rows, bytes);
                session.worker().tally().add(started.shards, started.key, cost);
            }
        }
    }

    /** Adds the running statement, if it could be waiting for a row of its key. */
    void addSuspect(long nowNanos, List<LockSampler.Suspect> suspects) {
        Lifetime lifetime = session.running().peek();
        Started started = lifetime == null ? null : lifetime.started;
        Transaction transaction = session.transactionOrNull();
        if (started == null
                || started.key == null
                || transaction == null
                || !(started.plan.mayWrite() || started.plan.locksRows())
                || nowNanos - started.atNanos < LockSampler.SUSPECT_AFTER.toNanos()) {
            return;
        }
        Participant on = transaction.on(started.shards.first());
        if (on != null) {
            int table = started.plan.relations().stream()
                    .filter(Relation::isDistributed)
                    .mapToInt(Relation::oid)
                    .findFirst()
                    .orElse(0);
            suspects.add(new LockSampler.Suspect(on.shard(), on.backend().pid(), started.key, table));
        }
    }
}
