package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.placement.Transit;
import dev.drover.planner.sql.Command.Isolation;
import dev.drover.planner.sql.Utility;
import dev.drover.router.backend.ConnectFailure;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ShardLink;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Gives each statement the map that is true for it while slots move.
 *
 * <p>A statement that writes or locks gated slots holds their gate, so they stay where they are. One that only reads
 * holds nothing, and so never delays a cutover. On one shard it looks at the gate first: should the slots leave after
 * that, it still reads a state that they had while it ran. On several it looks again once it has its snapshots, and
 * starts over if they have left.
 */
final class Ownership {
    private final Session session;
    private long warmedAtEpoch;

    Ownership(Session session) {
        this.session = session;
    }

    /** The latest that is known. A transaction's own DDL adds keyspaces, but doesn't stop the others from moving. */
    private ShardMap current(Run run) {
        ShardMap latest = session.worker()
                .handovers()
                .amend(session.services().catalog().current().map());
        Transaction transaction = session.transactionOrNull();
        ShardMap planned = run.cluster().map();
        if (transaction == null || transaction.schemaChanges == null) {
            return latest;
        }
        ShardMap merged = planned.withOwnersOf(latest);
        if (merged == null) {
            throw KeptMap.moved();
        }
        return merged;
    }

    /** Whether the statement can go where the map that it was planned with says, with nothing asked first. */
    boolean isPlain(Run run) {
        Transaction transaction = session.transactionOrNull();
        ShardMap latest = current(run);
        if (transaction != null && transaction.keepsSnapshot()) {
            KeptMap kept = transaction.keptMap;
            if (kept == null || !kept.settled || kept.within(latest) != latest) {
                return false;
            }
        }
        run.routeBy(latest);
        return latest.transits().isEmpty()
                || (Reach.of(run).gated(latest).isEmpty()
                        && !MovingWrites.needsPlan(run)
                        && !MovingWrites.mayMissRow(run));
    }

    /** Whether the statement may yet go to other shards than its plan's map says. */
    boolean mayReroute(Run run) {
        Transaction transaction = session.transactionOrNull();
        ShardMap latest = current(run);
        KeptMap kept = transaction == null ? null : transaction.keptMap;
        ShardMap used = kept == null ? latest : kept.within(latest);
        return !Reach.of(run).gated(used).isEmpty()
                || (used != run.map() && !used.differences(run.map()).isEmpty());
    }

    /** The one shard that is sure to run the statement; null if its plan has several, or it may be rerouted. */
    @Nullable
    Shard certainShard(Run run, ShardSet planned) {
        return planned.size() == 1 && !mayReroute(run) ? planned.first() : null;
    }

    /** Whether a statement that is a transaction of its own must be given BEGIN and COMMIT, to pass a gate first. */
    boolean needsTransaction(Run run) {
        ShardMap latest = current(run);
        if (latest.transits().isEmpty()) {
            return false;
        }
        run.routeBy(latest);
        return (Reach.claims(run.plan()) || keepsSnapshot())
                && !Reach.of(run).gated(latest).isEmpty()
                && MovingWrites.mayRunInTransaction(run);
    }

    private boolean keepsSnapshot() {
        Transaction transaction = session.transactionOrNull();
        return transaction != null
                ? transaction.keepsSnapshot()
                : session.settings().defaultIsolation().compareTo(Isolation.REPEATABLE_READ) >= 0;
    }

    /** Completes when the run's map is the one to route it by. */
    CompletableFuture<?> settle(Run run, boolean alone) {
        ShardMap latest = current(run);
        run.routeBy(latest);
        boolean keepsMap = !alone && keepsSnapshot() && !(run.plan().statement() instanceof Utility.Lock);
        if (!keepsMap && latest.transits().isEmpty()) {
            return Session.DONE;
        }
        boolean hold = !alone && Reach.claims(run.plan());
        if (keepsMap) {
            return keptMap(run, latest)
                    .thenCompose(kept -> byKeptMap(run, kept, Reach.of(run), hold))
                    .thenAccept(run::routeBy);
        }
        List<Gate.Answer> answers = new ArrayList<>();
        Gate.Hold length = alone && MovingWrites.commitsItsWrites(run) ? Gate.Hold.FOR_STATEMENT : length(hold);
        return pass(run, latest, Reach.of(run), length, answers).thenAccept(map -> {
            run.routeBy(map);
            run.gatesToConfirm = length != Gate.Hold.NOT ? List.of() : answers;
        });
    }

    /** The map for further slots, which no plan named. */
    CompletableFuture<ShardMap> owners(Run run, Reach reach, boolean hold) {
        Transaction transaction = session.transactionOrNull();
        KeptMap kept = transaction == null ? null : transaction.keptMap;
        ShardMap latest = current(run);
        run.lifetime.dependsOnAllOf(latest);
        return kept != null
                ? byKeptMap(run, kept, reach, hold)
                : pass(run, latest, reach, length(hold), new ArrayList<>());
    }

    private static Gate.Hold length(boolean hold) {
        return hold ? Gate.Hold.FOR_TRANSACTION : Gate.Hold.NOT;
    }

    /** One gate after another, in the order in which every transaction takes them. */
    private CompletableFuture<ShardMap> pass(
            Run run, ShardMap latest, Reach reach, Gate.Hold hold, List<Gate.Answer> answers) {
        CompletableFuture<ShardMap> passed = CompletableFuture.completedFuture(latest);
        for (Transit transit : reach.gated(latest)) {
            warm(transit, latest);
            passed = passed.thenCompose(map -> new Gate(run, transit, map.owner(transit), hold)
                    .find()
                    .thenApply(answer -> {
                        answers.add(answer);
                        return map.withOwner(transit, answer.shard());
                    }));
        }
        return passed;
    }

    /** Has a connection to the other shard made now, so that logging in is no part of the cutover's pause. */
    private void warm(Transit transit, ShardMap map) {
        if (transit.epoch() > warmedAtEpoch) {
            warmedAtEpoch = transit.epoch();
            Shard other = map.shard(transit.peerOf(map.owner(transit)));
            session.pool(other)
                    .acquire(session.settings().committed(), false, null)
                    .thenAccept(lease -> {
                        Futures.attempt(() -> Gate.look(ShardLink.standalone(lease.backend()), transit))
                                .whenComplete((answer, failure) -> {
                                    lease.backend().abandonWork();
                                    lease.release();
                                });
                    });
        }
    }

    // Transactions that keep their snapshot

    /** The run is about to give the transaction its snapshots. */
    void beforeSnapshot(Run run, Transaction transaction) {
        ShardMap latest = current(run);
        run.lifetime.dependsOnAllOf(latest);
        transaction.keptMap = new KeptMap(latest);
    }

    private CompletableFuture<KeptMap> keptMap(Run run, ShardMap latest) {
        Transaction transaction = run.attempt.transaction();
        if (transaction.keptMap == null || transaction.anyAtWork() == null) {
            beforeSnapshot(run, transaction);
        }
        KeptMap kept = Objects.requireNonNull(transaction.keptMap);
        if (kept.settled) {
            run.routeBy(kept.within(latest));
            requireSnapshots(run, transaction, kept, latest);
            return CompletableFuture.completedFuture(kept);
        }
        return settleGates(run, transaction, kept).thenApply(done -> {
            kept.settled = true;
            return kept;
        });
    }

    /** A snapshot that a shard takes only now wouldn't go with the kept map. */
    private static void requireSnapshots(Run run, Transaction transaction, KeptMap kept, ShardMap latest) {
        if (run.map() != latest
                && run.session.dispatcher().shards(run).list().stream()
                        .map(transaction::on)
                        .anyMatch(participant -> participant == null || !participant.hasWork)) {
            kept.requireUnmoved(Reach.of(run), latest);
        }
    }

    private CompletableFuture<?> settleGates(Run run, Transaction transaction, KeptMap kept) {
        if (kept.gated().isEmpty()) {
            return Session.DONE;
        }
        if (transaction.snapshotShards != null
                || (transaction.isolation() == Isolation.REPEATABLE_READ && !run.isScopedToOneSlot())) {
            return Snapshots.admit(run, ShardSet.ANY, false).thenCompose(taken -> {
                Set<Shard> snapshots = transaction.snapshotShards;
                return snapshots == null
                        ? Session.DONE
                        : kept.settleIn(run, snapshots).thenAccept(settled -> {});
            });
        }
        // It will have one snapshot, so a look beforehand will do. A shard that is down fails only what needs it.
        List<Transit> needed = Reach.of(run).gated(run.map());
        return Futures.all(kept.gated().stream()
                .map(transit -> new Gate(run, transit, run.map().owner(transit), Gate.Hold.NOT)
                        .find()
                        .thenAccept(answer -> kept.assign(transit, answer.shard()))
                        .exceptionallyCompose(failure ->
                                !needed.contains(transit) && ConnectFailure.isUnreachable(Session.asError(failure))
                                        ? Session.DONE
                                        : CompletableFuture.failedFuture(failure)))
                .toList());
    }

    private CompletableFuture<ShardMap> byKeptMap(Run run, KeptMap kept, Reach reach, boolean hold) {
        ShardMap latest = current(run);
        ShardMap map = kept.within(latest);
        if (!hold) {
            return CompletableFuture.completedFuture(map);
        }
        List<Transit> gated = reach.gated(latest);
        ShardMap agreed = latest;
        CompletableFuture<?> held = Session.DONE;
        for (Transit transit : gated) {
            // The gate has the last word on these, and fails an older snapshot.
            Shard owner = map.owner(transit);
            if (!transit.involves(owner)) {
                throw KeptMap.moved();
            }
            agreed = agreed.withOwner(transit, owner);
            held = held.thenCompose(previous -> run.join(owner, Access.READ))
                    .thenCompose(link -> Gate.ask(link, transit, true, 0))
                    .thenAccept(answer -> {
                        if (!answer.isOpen()) {
                            throw KeptMap.moved();
                        }
                    });
        }
        kept.requireUnmoved(reach, agreed);
        return held.thenApply(all -> map);
    }

    // Reads of several shards

    /** Fails with {@link KeptMap#moved} unless, now that the links have their snapshots, no slot has changed hands. */
    static <T> CompletableFuture<List<T>> confirm(Run run, List<T> taken, Function<T, ShardLink> linkOf) {
        List<CompletableFuture<?>> checks = new ArrayList<>();
        for (Gate.Answer before : run.gatesToConfirm) {
            taken.stream()
                    .map(linkOf)
                    .filter(link -> link.shard().equals(before.shard()))
                    .findFirst()
                    .ifPresent(link ->
                            checks.add(Gate.look(link, before.transit()).thenAccept(now -> {
                                if (!now.owns() || now.term() != before.term()) {
                                    throw KeptMap.moved();
                                }
                            })));
        }
        return Futures.all(checks).thenApply(confirmed -> taken);
    }

    /** Whether a read failed, before it gave any row, in a way that settling it again mends. */
    static boolean mayStartOver(Run run, Throwable failure) {
        return !run.gatesToConfirm.isEmpty()
                && Futures.cause(failure) instanceof SqlError error
                && error.fields().equals(KeptMap.moved().fields());
    }
}
