package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.SequenceCalls;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Where a transaction has drawn on sequences. A shard knows only its own currval, so a statement that reads it is told
 * the value from the shard that drew last.
 */
final class Currvals {
    private static final int MAX_DRAWS = 256;

    /** It has the plan, from which the sequences' names are read if they are needed, or those names in place of a large one. */
    private record Draw(@Nullable Plan plan, String readNames, Participant on) {
        static Draw of(Plan plan, Participant on) {
            return plan.isLarge() ? new Draw(null, names(plan), on) : new Draw(plan, "", on);
        }

        String sequences() {
            return plan == null ? readNames : names(plan);
        }
    }

    private final Session session;
    /** The latest first. */
    private final SequencedSet<Draw> draws = new LinkedHashSet<>(0);

    private long transactionId;

    Currvals(Session session) {
        this.session = session;
    }

    /** A statement over several shards comes here last for the shard of its last row. */
    void note(Run run, Participant on) {
        if (!run.effects().has(Effects.Kind.ADVANCES_SEQUENCE)) {
            return;
        }
        long current = run.attempt.transaction().id;
        if (transactionId != current) {
            transactionId = current;
            draws.clear();
        }
        // A query over several shards calls nextval on the home shard alone.
        boolean readsOnly =
                !run.plan().mayWrite() && session.dispatcher().shards(run).size() > 1;
        if (!readsOnly || on.shard().equals(run.map().home())) {
            draws.addFirst(Draw.of(run.plan(), on));
        }
        if (draws.size() > MAX_DRAWS) {
            draws.removeLast();
        }
    }

    /** Whether the planned statement reads currval on a shard that may not have drawn last. */
    boolean mustTell(Run run) {
        Transaction transaction = session.transactionOrNull();
        if (ShapeNotes.of(run.plan()).currval == null || transaction == null || transaction.id != transactionId) {
            return false;
        }
        Shard certain =
                session.ownership().certainShard(run, session.dispatcher().shards(run));
        return draws.stream().anyMatch(draw -> !draw.on.shard().equals(certain));
    }

    /** SQL for the values, in which a later draw hides an earlier. What the statement itself draws on is left out. */
    CompletableFuture<String> gather(Run run) {
        // Links are only to be had once the statement is in the transaction.
        run.attempt.transaction();
        String own = names(run.plan());
        List<CompletableFuture<String>> values = draws.reversed().stream()
                .map(draw -> {
                    draw.on.enter();
                    return run.link(draw.on)
                            .rows(Request.of("SELECT drover.drawn_values(" + draw.sequences() + ", " + own + ")"))
                            .thenApply(rows -> Quote.literal(rows.getFirst().text(0)));
                })
                .toList();
        return Futures.all(values)
                .thenApply(each -> each.stream()
                        .collect(Collectors.joining(
                                " OPERATOR(pg_catalog.||) ", "'{}'::pg_catalog.jsonb OPERATOR(pg_catalog.||) ", "")));
    }

    private static String names(Plan plan) {
        return SequenceCalls.drawnOn(plan).stream()
                .map(Quote::literal)
                .collect(Collectors.joining(", ", "ARRAY[", "]::pg_catalog.text[]"));
    }
}
