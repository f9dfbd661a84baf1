package dev.drover.spring.outbox;

/**
 * Takes the outbox's events: each at least once, and one key's in order. Declare it as a bean. It is called outside any
 * transaction and key scope, for several keys at once.
 */
@FunctionalInterface
public interface OutboxHandler {
    /** Returning acknowledges the event. After an exception it comes again, and its key's later events wait. */
    void handle(OutboxEvent event) throws Exception;
}
