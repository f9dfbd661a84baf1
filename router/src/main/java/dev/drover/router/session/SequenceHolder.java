package dev.drover.router.session;

import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Effects.Kind;
import dev.drover.planner.sql.Dml;
import dev.drover.router.backend.Lease;
import dev.drover.router.exec.Access;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The one connection that has a client's currval and lastval between transactions: that which drew last, and which the
 * pool reserves for a moment. Anywhere else they must fail rather than give an older value or another client's. A client
 * that calls them in a later transaction keeps its connection from then on.
 */
final class SequenceHolder {
    private final Session session;
    private @Nullable Lease holder;
    private long drewInTransaction;
    /** Another statement of that transaction drew elsewhere between two of the holder's. */
    private boolean outdated;

    private boolean readsAcrossTransactions;

    SequenceHolder(Session session) {
        this.session = session;
    }

    static boolean areUsedBy(Effects effects) {
        return !effects.isEmpty() && (effects.has(Kind.ADVANCES_SEQUENCE) || effects.has(Kind.READS_SEQUENCE_STATE));
    }

    @Nullable
    Lease lease() {
        return holder;
    }

    void before(Run run, Participant on, boolean alone) {
        Lease lease = on.lease;
        boolean draws = run.effects().has(Kind.ADVANCES_SEQUENCE);
        long transactionId = session.transaction().id;
        boolean later = drewInTransaction != transactionId;
        boolean isCurrent = on.lastDrawNanos != 0 || (lease == holder && !outdated);
        if (lease.claimSequences(session, isCurrent)) {
            // In the statement's own batch it would take a snapshot ahead of BEGIN, and keep a procedure from
            // committing.
            lease.discardSequences(alone && run.plan().statement() instanceof Dml);
        }
        readsAcrossTransactions |= later && !draws;
        if (readsAcrossTransactions) {
            session.kept().keepForGood(lease);
        }
        if (!draws) {
            return;
        }
        if (later && holder != null && holder != lease) {
            holder.disclaimSequences(session);
        }
        on.missedDraws |= lease != holder && on.lastDrawNanos != 0 && on.lastDrawNanos != run.lifetime.startNanos;
        on.lastDrawNanos = run.lifetime.startNanos;
        outdated = on.missedDraws;
        holder = lease;
        drewInTransaction = transactionId;
    }

    /** currval is looked for on the shard that a statement which draws has joined last, so Drover's own work returns there. */
    static CompletableFuture<Void> undisturbedBy(Run run, Supplier<CompletableFuture<?>> work) {
        SequenceHolder sequences = run.session.effects().sequences;
        Lease drewLast = run.effects().has(Kind.ADVANCES_SEQUENCE) ? sequences.holder : null;
        return work.get()
                .thenCompose(done -> drewLast == null || drewLast == sequences.holder
                        ? Session.DONE
                        : run.join(drewLast.backend().shard(), Access.READ).thenAccept(link -> {}));
    }

    void discard() {
        holder = null;
        readsAcrossTransactions = false;
    }
}
