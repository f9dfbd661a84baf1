package dev.drover.router.session;

import dev.drover.router.backend.Reply;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a shard from ending a transaction as idle while that is busy on other shards. The shards still apply
 * idle_in_transaction_session_timeout themselves, so it also frees the locks of a router that has frozen.
 */
final class KeepAlive {
    private static final int BEATS_PER_TIMEOUT = 4;

    private final Session session;
    private final Transaction transaction;
    private @Nullable Future<?> nextBeat;

    KeepAlive(Session session, Transaction transaction) {
        this.session = session;
        this.transaction = transaction;
    }

    void noteWork() {
        if (nextBeat == null && transaction.participants().size() > 1) {
            long timeoutMillis = session.settings().millis("idle_in_transaction_session_timeout");
            if (timeoutMillis > 0) {
                long millis = Math.ceilDiv(timeoutMillis, BEATS_PER_TIMEOUT);
                nextBeat = session.loop().schedule(this::beat, millis, TimeUnit.MILLISECONDS);
            }
        }
    }

    private void beat() {
        nextBeat = null;
        for (Participant participant : transaction.participants()) {
            if (participant.hasBegun() && participant.backend().isQuiet()) {
                participant.backend().sync(Reply.SWALLOW);
            }
        }
        if (!session.running().isEmpty()) {
            noteWork();
        }
    }

    void stop() {
        if (nextBeat != null) {
            nextBeat.cancel(false);
            nextBeat = null;
        }
    }
}
