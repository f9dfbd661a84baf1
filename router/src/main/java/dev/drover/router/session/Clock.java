package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.Substitution;
import dev.drover.planner.write.TimeCalls;
import dev.drover.planner.write.TimeCalls.Times;
import dev.drover.router.exec.Request;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A transaction's one time: that of the shard where it first worked. Statements go there as they came, so a transaction
 * on one shard pays nothing, and its triggers agree with its statements. One that starts on several takes the router's.
 */
final class Clock {
    private static final Request ASK_MICROS = Request.of(
                    "SELECT (EXTRACT(epoch FROM pg_catalog.now()) OPERATOR(pg_catalog.*) 1000000)::pg_catalog.int8")
            .prepared();

    private final Session session;
    private long transactionId;
    private @Nullable Shard timekeeper;
    private @Nullable Instant transactionTime;

    Clock(Session session) {
        this.session = session;
    }

    /** Whether some shard that runs the planned statement has to be told the time. */
    boolean mustTell(Run run, boolean alone) {
        if (ShapeNotes.of(run.plan()).timeCalls == null || run.isTimed) {
            return false;
        }
        ShardSet shards = session.dispatcher().shards(run);
        if (alone) {
            return shards.size() > 1 || session.ownership().mayReroute(run);
        }
        Transaction transaction = run.attempt.transaction();
        if (transactionId != transaction.id) {
            choose(transaction, shards);
        }
        if (shards.isAny()) {
            return transaction.anyAtWork() == null || !session.anyShard().equals(timekeeper);
        }
        return timekeeper == null || !timekeeper.equals(session.ownership().certainShard(run, shards));
    }

    private void choose(Transaction transaction, ShardSet shards) {
        transactionId = transaction.id;
        timekeeper = transaction.participants().stream()
                .filter(participant -> participant.hasWork)
                .map(Participant::shard)
                .findFirst()
                .orElse(shards.size() == 1 ? shards.first() : null);
        transactionTime = timekeeper == null ? routersTime() : null;
    }

    private static Instant routersTime() {
        return Instant.now().truncatedTo(ChronoUnit.MICROS);
    }

    /** A role that may insert only into some columns can't name the others, which then keep their shards' times. */
    CompletableFuture<@Nullable Substitution<Times>> permitted(Run run) {
        ShapeNotes notes = ShapeNotes.of(run.plan());
        TimeCalls.Found found = Objects.requireNonNull(notes.timeCalls);
        if (found.widened().isEmpty() || notes.mayNameEveryColumn) {
            return CompletableFuture.completedFuture(found.whole());
        }
        String sql = found.widened().stream()
                .map(table -> "pg_catalog.has_table_privilege("
                        + Quote.literal(table.name().sql()) + ", 'INSERT')")
                .collect(Collectors.joining(" AND ", "SELECT ", ""));
        return session.inquiries().ask(run, link -> link.rows(Request.of(sql))).thenApply(rows -> {
            boolean may = rows.getFirst().isTrue(0);
            notes.mayNameEveryColumn = may;
            return may ? found.whole() : found.asWritten();
        });
    }

    CompletableFuture<Times> times(Run run, boolean alone) {
        Instant now = routersTime();
        Instant known = alone ? now : transactionTime;
        if (known != null) {
            return CompletableFuture.completedFuture(new Times(known, now.isAfter(known) ? now : known));
        }
        return run.attempt
                .transaction()
                .enlist(Objects.requireNonNull(timekeeper), false)
                .thenCompose(participant -> {
                    participant.enter();
                    return run.link(participant).rows(ASK_MICROS);
                })
                .thenCompose(rows -> {
                    transactionTime = Instant.EPOCH.plus(rows.getFirst().number(0), ChronoUnit.MICROS);
                    return times(run, false);
                });
    }
}
