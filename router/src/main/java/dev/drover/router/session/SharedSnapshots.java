package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Command.Isolation;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * pg_export_snapshot and SET TRANSACTION SNAPSHOT over several shards. The id is the epoch, then each shard's number and
 * snapshot, as in {@code 7/0:00000003-00000002-1/1:00000005-00000009-1}. The epoch says who owns which rows in them.
 */
final class SharedSnapshots {
    private static final Request EXPORT = Request.of("SELECT pg_catalog.pg_export_snapshot()");
    private static final Pattern PART = Pattern.compile("/(\\d{1,9}):([0-9A-F-]++)");
    private static final Pattern ID = Pattern.compile("(\\d{1,18})(?:" + PART + ")++");

    private SharedSnapshots() {}

    /** Whether the planned statement exports a snapshot that covers the shards. */
    static boolean exports(Run run) {
        if (ShapeNotes.of(run.plan()).export == null) {
            return false;
        }
        Transaction transaction = run.session.transactionOrNull();
        return transaction != null && transaction.explicit && transaction.isolation() == Isolation.REPEATABLE_READ;
    }

    /** The id, as SQL. */
    static CompletableFuture<String> export(Run run) {
        Transaction transaction = run.attempt.transaction();
        return run.session
                .dispatcher()
                .locate(run, false)
                .thenCompose(
                        taken -> run.join(List.copyOf(Objects.requireNonNull(transaction.snapshotShards)), Access.READ))
                .thenCompose(links -> {
                    long epoch = epochOf(run, transaction);
                    return Futures.all(
                                    links.stream().map(SharedSnapshots::export).toList())
                            .thenApply(parts -> Quote.literal(epoch + String.join("", parts)));
                });
    }

    private static CompletableFuture<String> export(ShardLink link) {
        return link.rows(EXPORT)
                .thenApply(
                        rows -> "/" + link.shard().id() + ":" + rows.getFirst().text(0));
    }

    static CompletableFuture<Outcome> adopt(Run run, String id) {
        Transaction transaction = run.attempt.transaction();
        Matcher whole = ID.matcher(id);
        if (!whole.matches() || transaction.isolation() != Isolation.REPEATABLE_READ) {
            throw SqlError.refusal(
                    "import this snapshot",
                    "This cluster has several shards, so it needs one of each.",
                    "Export it through a router, with REPEATABLE READ in both transactions.");
        }
        if (transaction.snapshotShards != null || transaction.anyAtWork() != null) {
            throw SqlError.of(
                    SqlState.ACTIVE_SQL_TRANSACTION, "SET TRANSACTION SNAPSHOT must be called before any query");
        }
        run.session.ownership().beforeSnapshot(run, transaction);
        if (epochOf(run, transaction) != Long.parseLong(whole.group(1))) {
            throw changed();
        }
        Map<Shard, String> snapshots = new LinkedHashMap<>();
        for (Shard shard : run.map().shards()) {
            PART.matcher(id)
                    .results()
                    .filter(part -> Integer.parseInt(part.group(1)) == shard.id())
                    .forEach(part -> snapshots.put(shard, part.group(2)));
        }
        return run.join(List.copyOf(snapshots.keySet()), Access.READ)
                .thenCompose(links -> Futures.all(links.stream()
                        .map(link -> link.command("SET TRANSACTION SNAPSHOT "
                                + Quote.literal(Objects.requireNonNull(snapshots.get(link.shard())))))
                        .toList()))
                .thenApply(done -> {
                    transaction.snapshotShards = Set.copyOf(snapshots.keySet());
                    return new Outcome("SET");
                });
    }

    /** The epoch whose placement the transaction reads by. At a gate, an epoch doesn't say who the owner is. */
    private static long epochOf(Run run, Transaction transaction) {
        ClusterState now = run.session.services().catalog().current();
        KeptMap kept = Objects.requireNonNull(transaction.keptMap);
        if (!kept.is(now.map()) || !kept.gated().isEmpty()) {
            throw changed();
        }
        return now.epoch();
    }

    private static SqlError changed() {
        return SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not share a snapshot due to a concurrent move or DDL")
                .with(SqlError.HINT, "Try again when that is over. pg_dump without --jobs shares no snapshot.");
    }
}
