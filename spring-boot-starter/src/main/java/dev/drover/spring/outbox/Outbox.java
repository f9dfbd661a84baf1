package dev.drover.spring.outbox;

import dev.drover.spring.store.Store;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Publishes events that commit, or roll back, with the transaction that caused them. */
public final class Outbox {
    /** The stream of the application's own events. */
    public static final String EVENTS = "events";

    private final EventLog log;

    public Outbox(EventLog log) {
        this.log = log;
    }

    /**
     * Adds an event to the caller's transaction, and returns its id. Other publishers for the key wait until that
     * transaction ends, so publish late in it.
     */
    public UUID publish(Object key, String type, @Nullable Object payload) {
        Store.requireKey(key);
        Store.requireName("an event's type", type);
        if (!TransactionSynchronizationManager.isActualTransactionActive()) {
            throw new IllegalTransactionStateException(
                    "publish needs the transaction whose work the event reports. Call it in a @Transactional method.");
        }
        return log.append(new EventStream(key, EVENTS), log.nextSequence(key), type, payload);
    }
}
