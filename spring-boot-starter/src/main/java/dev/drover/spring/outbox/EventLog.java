package dev.drover.spring.outbox;

import dev.drover.jdbc.TimeOrderedUuids;
import dev.drover.router.resource.SqlFile;
import dev.drover.spring.store.Store;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The outbox's tables, for publishers, sagas and the relay. Applications use {@link Outbox}. */
public final class EventLog {
    private static final int MAX_ERROR_CHARS = 2_000;
    private static final String DUE = SqlFile.read(EventLog.class, "due.sql");
    private static final String LEASE = SqlFile.read(EventLog.class, "lease.sql");
    private static final String NEXT_SEQUENCE = """
            INSERT INTO drover_outbox_keys AS k (shard_key, published) VALUES (?, 1)
            ON CONFLICT (shard_key) DO UPDATE SET published = k.published + 1 RETURNING published""";
    private static final String APPEND = """
            INSERT INTO drover_outbox (shard_key, stream, sequence, id, type, payload)
            VALUES (?, ?, ?, ?, ?, ?::json)""";
    private static final String ACKNOWLEDGE = """
            UPDATE drover_outbox SET delivered_at = now()
            WHERE shard_key = ? AND stream = ? AND sequence = ? AND delivered_at IS NULL""";
    private static final String POSTPONE = """
            UPDATE drover_outbox SET due_at = now() + make_interval(secs => ?), last_error = ?
            WHERE shard_key = ? AND stream = ? AND sequence = ? AND attempts = ?""";

    private final Store store;
    private volatile Consumer<EventStream> listener = stream -> {};

    public EventLog(Store store) {
        this.store = store;
    }

    /** Adds an event in the caller's transaction. No earlier event of its stream may commit after it. */
    public UUID append(EventStream stream, long sequence, String type, @Nullable Object payload) {
        UUID id = TimeOrderedUuids.next();
        store.sql(APPEND)
                .params(
                        stream.key(),
                        stream.name(),
                        sequence,
                        id,
                        type,
                        store.json().write(payload))
                .update();
        if (TransactionSynchronizationManager.isSynchronizationActive()) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void afterCommit() {
                    listener.accept(stream);
                }
            });
        }
        return id;
    }

    /** Tells of this process's commits, so that their events need not wait for a poll. */
    void onCommit(Consumer<EventStream> relay) {
        listener = relay;
    }

    long nextSequence(Object key) {
        return store.sql(NEXT_SEQUENCE).param(key).query(Long.class).single();
    }

    /** Streams whose first undelivered event is free to take, those that have waited longest first. */
    List<EventStream> due(Set<String> channels, int limit) {
        return store.overLiveShards(() -> store.sql(DUE)
                .param("channels", channels)
                .param("limit", limit)
                .query((row, number) -> new EventStream(row.getObject(1), row.getString(2)))
                .list());
    }

    /** Takes the stream's first undelivered event, unless another relay has it or it waits for a retry. */
    Optional<OutboxEvent> lease(EventStream stream, Duration time) {
        return store.inTransaction(() -> store.sql(LEASE)
                .param("key", stream.key())
                .param("stream", stream.name())
                .param("seconds", seconds(time))
                .query((row, number) -> new OutboxEvent(
                        row.getObject("id", UUID.class),
                        row.getObject("shard_key"),
                        row.getLong("sequence"),
                        row.getString("type"),
                        new OutboxEvent.Payload(
                                row.getString("payload"), store.json().mapper()),
                        row.getObject("created_at", OffsetDateTime.class).toInstant(),
                        row.getInt("attempts")))
                .optional());
    }

    /** It counts even if the lease has run out, since the handler did take the event. */
    void acknowledge(EventStream stream, OutboxEvent event) {
        store.inTransaction(() -> store.sql(ACKNOWLEDGE)
                .params(stream.key(), stream.name(), event.sequence())
                .update());
    }

    /** Both in one commit. */
    Optional<OutboxEvent> acknowledgeAndLease(EventStream stream, OutboxEvent event, Duration time) {
        return store.inTransaction(() -> {
            acknowledge(stream, event);
            return lease(stream, time);
        });
    }

    /** Does nothing if another relay has taken the event since. */
    void postpone(EventStream stream, OutboxEvent event, Duration delay, Throwable failure) {
        String error = failure.toString().replace('\0', ' ');
        String kept = error.substring(0, Math.min(error.length(), MAX_ERROR_CHARS));
        store.inTransaction(() -> store.sql(POSTPONE)
                .params(seconds(delay), kept, stream.key(), stream.name(), event.sequence(), event.attempt())
                .update());
    }

    private static double seconds(Duration time) {
        return time.toMillis() / 1e3;
    }
}
