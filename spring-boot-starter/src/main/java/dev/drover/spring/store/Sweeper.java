package dev.drover.spring.store;

import java.time.Duration;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes command results, delivered events and finished sagas once they are older than their retention. */
public final class Sweeper extends Background {
    /** Starts the ids of the commands that are sagas' steps. */
    public static final String SAGA_STEP = "drover-saga:";

    private static final Logger LOG = LoggerFactory.getLogger(Sweeper.class);
    private static final Duration PERIOD = Duration.ofMinutes(1);
    private static final int BATCH_ROWS = 5_000;

    public record Retentions(Duration commands, Duration events, Duration sagas) {}

    private final Store store;
    private final Retentions retentions;

    public Sweeper(Store store, Retentions retentions) {
        super(Duration.ofSeconds(5));
        this.store = store;
        this.retentions = retentions;
    }

    @Override
    protected void begin() {
        spawn("drover-sweeper", () -> {
            while (pause(PERIOD)) {
                try {
                    sweep();
                } catch (RuntimeException e) {
                    LOG.warn("Could not delete expired rows; trying again in a minute", e);
                }
            }
        });
    }

    public void sweep() {
        Map<String, String> tables = store.tables();
        // However long a saga is stuck, it must not run a step twice.
        String noSagaNeedsIt = tables.containsValue("sagas") ? """
                (NOT starts_with(id, '%s') OR created_at < (
                    SELECT coalesce(min(created_at), now()) - interval '1 hour' FROM drover_sagas
                    WHERE finished_at IS NULL))""".formatted(SAGA_STEP) : "true";
        tables.forEach((table, kind) -> {
            switch (kind) {
                case "commands" -> delete(table, "shard_key, id", "created_at", noSagaNeedsIt, retentions.commands());
                case "outbox" ->
                    delete(table, "shard_key, stream, sequence", "delivered_at", "true", retentions.events());
                case "sagas" -> delete(table, "shard_key, name, id", "finished_at", "true", retentions.sagas());
                default -> {}
            }
        });
    }

    private void delete(String table, String primaryKey, String time, String condition, Duration retention) {
        String statement = """
                DELETE FROM %1$s WHERE (%2$s) IN (
                    SELECT %2$s FROM %1$s WHERE %3$s < now() - make_interval(secs => ?) AND %4$s LIMIT %5$d)""".formatted(table, primaryKey, time, condition, BATCH_ROWS);
        int deleted;
        do {
            deleted = store.overAllShards(
                    () -> store.sql(statement).param(retention.toMillis() / 1e3).update());
        } while (deleted == BATCH_ROWS && isRunning());
    }
}
