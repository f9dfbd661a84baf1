package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.sql.Command.Isolation;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Utility;
import dev.drover.router.backend.ConnectFailure;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Takes snapshots on several shards so that they see each commit across shards whole or not at all. */
final class Snapshots {
    private static final Request TAKE = Request.of("SELECT").prepared();
    private static final Request BEGIN =
            Request.of("BEGIN ISOLATION LEVEL REPEATABLE READ READ WRITE").prepared();

    private Snapshots() {}

    /** Makes sure that the transaction's isolation level holds for a query on these shards, or refuses it. */
    static CompletableFuture<?> admit(Run run, ShardSet shards, boolean alone) {
        Session session = run.session;
        Transaction transaction = session.transactionOrNull();
        Isolation isolation = transaction == null ? session.settings().defaultIsolation() : transaction.isolation();
        if (isolation.compareTo(Isolation.REPEATABLE_READ) < 0
                || run.map().shards().size() == 1) {
            return Session.DONE;
        }
        if (isolation == Isolation.SERIALIZABLE) {
            admitSerializable(run, shards, alone);
            return Session.DONE;
        }
        if (alone) {
            return Session.DONE;
        }
        if (run.plan().statement() instanceof Utility.Lock) {
            return Session.DONE;
        }
        Transaction repeatable = run.attempt.transaction();
        if (repeatable.snapshotShards == null && shards.size() == 1 && run.isScopedToOneSlot()) {
            repeatable.snapshotShards = Set.of(shards.first());
            repeatable.beganInKeyScope = true;
        }
        return takeEverywhere(run, repeatable).thenAccept(taken -> {
            for (Shard shard : shards) {
                if (!taken.contains(shard) && !run.plan().relations().isEmpty()) {
                    throw noSnapshot(repeatable, shard);
                }
            }
        });
    }

    /** An outage is no fault of the transaction, so it gets the code that applications retry. */
    private static SqlError noSnapshot(Transaction transaction, Shard shard) {
        String what = "read shard \"" + shard.name() + "\" in this repeatable-read transaction";
        return transaction.beganInKeyScope
                ? SqlError.refusal(
                        what,
                        "The transaction has no snapshot there: it began in a key scope.",
                        "Run the statement in a transaction of its own.")
                : SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not " + what)
                        .with(SqlError.DETAIL, "The shard was down when the transaction took its snapshot.")
                        .with(SqlError.HINT, "The transaction might succeed if retried.");
    }

    /** Whether a statement that could run anywhere must be tied to a shard first, as it reads from a snapshot. */
    static boolean needsFixedShard(Run run) {
        Transaction transaction = run.session.transactionOrNull();
        return transaction == null
                ? run.session.settings().defaultIsolation().compareTo(Isolation.REPEATABLE_READ) >= 0
                : transaction.keepsSnapshot();
    }

    /** Asking a repeatable-read transaction anything fixes its snapshot, as Parse does in PostgreSQL. */
    static CompletableFuture<?> beforeInquiry(Run run) {
        Transaction transaction = run.session.transactionOrNull();
        if (transaction == null) {
            return Session.DONE;
        }
        boolean needed = transaction.explicit
                && transaction.isolation() == Isolation.REPEATABLE_READ
                && transaction.schemaChanges == null
                && run.map().shards().size() > 1;
        return needed ? takeEverywhere(run, transaction) : Session.DONE;
    }

    private static void admitSerializable(Run run, ShardSet shards, boolean alone) {
        Statement statement = run.plan().statement();
        boolean readsNoRows = run.plan().relations().isEmpty()
                || statement instanceof Utility.Lock
                || statement instanceof Utility.Truncate;
        if (readsNoRows || (alone && shards.size() == 1)) {
            return;
        }
        Transaction transaction = run.attempt.transaction();
        Set<Shard> used = transaction.snapshotShards;
        if (shards.size() > 1 || (used != null && !used.contains(shards.first()))) {
            throw SqlError.refusal(
                    "run a SERIALIZABLE transaction on a second shard",
                    "Each shard sees only its own part of the transaction's conflicts.",
                    "Keep the transaction to one key, or use REPEATABLE READ with explicit locks.");
        }
        transaction.snapshotShards = Set.of(shards.first());
    }

    /** A shard that is down is left out, so that it fails only the statements that need it. */
    private static CompletableFuture<Set<Shard>> takeEverywhere(Run run, Transaction transaction) {
        Set<Shard> known = transaction.snapshotShards;
        if (known != null) {
            return CompletableFuture.completedFuture(known);
        }
        List<CompletableFuture<Optional<ShardLink>>> joins = new ArrayList<>();
        for (Shard shard : run.map().shards()) {
            joins.add(run.join(shard, Access.READ).thenApply(Optional::of).exceptionallyCompose(failure -> {
                boolean down = Futures.cause(failure) instanceof SqlError error && ConnectFailure.isUnreachable(error);
                return down
                        ? CompletableFuture.completedFuture(Optional.empty())
                        : CompletableFuture.failedFuture(failure);
            }));
        }
        return Futures.all(joins).thenCompose(joined -> {
            List<ShardLink> links = joined.stream().flatMap(Optional::stream).toList();
            Set<Shard> shards = Set.copyOf(links.stream().map(ShardLink::shard).toList());
            return together(run, shards, () -> take(links), taken -> tooLate()).thenApply(taken -> {
                transaction.snapshotShards = shards;
                return shards;
            });
        });
    }

    private static CompletableFuture<?> take(List<ShardLink> links) {
        return Futures.all(
                links.stream().map(link -> link.run(TAKE, RowSink.DISCARD)).toList());
    }

    /** A transaction has one chance at its snapshot. */
    private static void tooLate() {
        throw SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not take a snapshot on all shards at once")
                .with(SqlError.HINT, "The transaction might succeed if retried.");
    }

    static CompletableFuture<List<ShardPortal>> open(Run run, List<ShardRequest> reads) {
        List<Shard> shards = reads.stream().map(ShardRequest::shard).toList();
        return run.join(shards, run.access()).thenCompose(links -> {
            Transaction transaction = run.attempt.transaction();
            if (transaction.snapshotShards != null) {
                return bind(links, reads);
            }
            return together(run, Set.copyOf(shards), () -> bind(links, reads), portals -> {
                portals.forEach(ShardPortal::close);
                if (transaction.keepsSnapshot()) {
                    tooLate();
                }
            });
        });
    }

    private static CompletableFuture<List<ShardPortal>> bind(List<ShardLink> links, List<ShardRequest> reads) {
        List<ShardPortal> portals = new ArrayList<>();
        for (int i = 0; i < reads.size(); i++) {
            portals.add(links.get(i).open(reads.get(i).request()));
        }
        return Futures.all(portals.stream().map(ShardPortal::bound).toList()).thenApply(bound -> portals);
    }

    static CompletableFuture<List<ShardLink>> borrow(Run run, List<Shard> shards) {
        return Futures.all(shards.stream().map(run::borrow).toList()).thenCompose(links -> {
            Supplier<CompletableFuture<List<ShardLink>>> begin = () -> {
                links.forEach(link -> link.run(BEGIN, RowSink.DISCARD));
                return take(links).thenApply(taken -> links);
            };
            return together(run, shards, begin, late -> late.forEach(link -> link.command("ROLLBACK")));
        });
    }

    static <T> CompletableFuture<T> together(
            Run run,
            Collection<Shard> shards,
            Supplier<? extends CompletableFuture<? extends T>> take,
            Consumer<T> discard) {
        Supplier<CompletableFuture<T>> taking = () -> take.get().thenApply(taken -> taken);
        if (shards.size() < 2) {
            return taking.get();
        }
        return run.attempt.waitFor(run.session.worker().barrier().around(shards, taking, discard));
    }
}
