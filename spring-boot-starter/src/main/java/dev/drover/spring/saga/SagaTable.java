package dev.drover.spring.saga;

import dev.drover.jdbc.TimeOrderedUuids;
import dev.drover.spring.outbox.EventLog;
import dev.drover.spring.outbox.EventStream;
import dev.drover.spring.saga.SagaStatus.State;
import dev.drover.spring.store.Json;
import dev.drover.spring.store.Store;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;

/** The rows of drover_sagas. Each change commits with the event that asks for the next step. */
final class SagaTable {
    private static final String INSERT = """
            INSERT INTO drover_sagas (shard_key, name, id, run, data, digest, state, step, sequence)
            VALUES (?, ?, ?, ?, ?::json, ?, 'pending', ?, 1) ON CONFLICT DO NOTHING""";
    private static final String ADVANCE = """
            UPDATE drover_sagas
            SET state = ?, step = ?, reason = ?, sequence = sequence + 1, finished_at = CASE WHEN ? THEN now() END
            WHERE shard_key = ? AND name = ? AND id = ? AND run = ? AND sequence = ?""";

    record Name(Saga<?> saga, Object key, String id) {}

    record Row(UUID run, String data, byte[] digest, long sequence, SagaStatus status) {}

    /** The payload of a saga's events. */
    record Turn(String id, UUID run) {}

    private final Store store;
    private final EventLog log;

    SagaTable(Store store, EventLog log) {
        this.store = store;
        this.log = log;
    }

    /** Returns false if the saga exists already. */
    boolean insert(Name name, Object data) {
        UUID run = TimeOrderedUuids.next();
        String first = name.saga().steps().getFirst().name;
        Json json = store.json();
        int inserted = store.sql(INSERT)
                .params(name.key(), name.saga().name(), name.id(), run, json.write(data), json.digest(data), first)
                .update();
        if (inserted == 1) {
            askFor(name, run, 1, first);
        }
        return inserted == 1;
    }

    Optional<Row> find(Name name) {
        return store.inTransaction(() -> store.sql(
                        "SELECT * FROM drover_sagas WHERE shard_key = ? AND name = ? AND id = ?")
                .params(name.key(), name.saga().name(), name.id())
                .query((row, number) -> new Row(
                        row.getObject("run", UUID.class),
                        row.getString("data"),
                        row.getBytes("digest"),
                        row.getLong("sequence"),
                        new SagaStatus(
                                State.valueOf(row.getString("state").toUpperCase(Locale.ROOT)),
                                row.getString("step"),
                                row.getString("reason"))))
                .optional());
    }

    /** Does nothing if another delivery of the same event came first. */
    void advance(Name name, Row from, SagaStatus to) {
        String step = to.step();
        store.inTransaction(() -> {
            int changed = store.sql(ADVANCE)
                    .param(to.state().name().toLowerCase(Locale.ROOT))
                    .param(step)
                    .param(to.reason())
                    .param(step == null)
                    .params(name.key(), name.saga().name(), name.id(), from.run(), from.sequence())
                    .update();
            if (changed == 1 && step != null) {
                askFor(name, from.run(), from.sequence() + 1, step);
            }
            return changed;
        });
    }

    private void askFor(Name name, UUID run, long sequence, String step) {
        EventStream stream = new EventStream(name.key(), name.saga().channel() + "/" + run);
        log.append(stream, sequence, step, new Turn(name.id(), run));
    }
}
