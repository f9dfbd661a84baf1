package dev.drover.spring.actuate;

import dev.drover.spring.store.Store;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Figures of the whole cluster. They are read when a meter is, at most every few seconds, and are NaN if that fails. */
public final class DroverMeters implements MeterBinder {
    private static final Logger LOG = LoggerFactory.getLogger(DroverMeters.class);
    private static final Duration FRESH_FOR = Duration.ofSeconds(5);
    private static final String OUTBOX = """
            SELECT count(*) AS pending, count(last_error) AS failing,
                   coalesce(extract(epoch FROM now() - min(created_at)), 0) AS age
            FROM drover_outbox WHERE delivered_at IS NULL""";
    private static final String SAGAS = "SELECT count(*) AS running FROM drover_sagas WHERE finished_at IS NULL";
    private static final String STATEMENTS = """
            SELECT coalesce(sum(calls - multi_shard_calls), 0) AS one, coalesce(sum(multi_shard_calls), 0) AS several
            FROM drover.statements WHERE role = current_user""";

    private final Supplier<Store> store;
    private final Figures shards = new Figures(DroverMeters::countShards);
    private final Figures outbox = new Figures(source -> ofTable(source, "outbox", OUTBOX));
    private final Figures sagas = new Figures(source -> ofTable(source, "sagas", SAGAS));
    private final Figures statements = new Figures(
            source -> source.inTransaction(() -> source.sql(STATEMENTS).query().singleRow()));

    public DroverMeters(Supplier<Store> store) {
        this.store = store;
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        for (String state : List.of("up", "down")) {
            shards.gauge("drover.shards", state, "Shards, by whether they answer")
                    .tag("state", state)
                    .register(registry);
        }
        outbox.gauge("drover.outbox.pending", "pending", "Undelivered events").register(registry);
        outbox.gauge("drover.outbox.failing", "failing", "Undelivered events that have failed")
                .register(registry);
        outbox.gauge("drover.outbox.age", "age", "The age of the oldest undelivered event")
                .baseUnit("seconds")
                .register(registry);
        sagas.gauge("drover.sagas.running", "running", "Unfinished sagas").register(registry);
        for (String reach : List.of("one", "several")) {
            FunctionCounter.builder("drover.statements", statements, figures -> figures.get(reach))
                    .description("This role's statements, by how many shards they used")
                    .tag("shards", reach)
                    .register(registry);
        }
    }

    private static Map<String, @Nullable Object> countShards(Store source) {
        List<ShardState> all = ShardState.ofAll(source::sql);
        long up = all.stream().filter(shard -> shard.problem() == null).count();
        return Map.of("up", up, "down", all.size() - up);
    }

    private static Map<String, @Nullable Object> ofTable(Store source, String kind, String query) {
        return source.tables().containsValue(kind)
                ? source.overAllShards(() -> source.sql(query).query().singleRow())
                : Map.of();
    }

    private final class Figures {
        private final ReentrantLock lock = new ReentrantLock();
        private final Function<Store, Map<String, @Nullable Object>> reader;
        private Map<String, @Nullable Object> values = Map.of();
        private long staleAtNanos = System.nanoTime();

        Figures(Function<Store, Map<String, @Nullable Object>> reader) {
            this.reader = reader;
        }

        Gauge.Builder<Figures> gauge(String meter, String figure, String description) {
            return Gauge.builder(meter, this, figures -> figures.get(figure)).description(description);
        }

        double get(String figure) {
            lock.lock();
            try {
                if (System.nanoTime() - staleAtNanos >= 0) {
                    values = read();
                    staleAtNanos = System.nanoTime() + FRESH_FOR.toNanos();
                }
                return values.get(figure) instanceof Number number ? number.doubleValue() : Double.NaN;
            } finally {
                lock.unlock();
            }
        }

        private Map<String, @Nullable Object> read() {
            try {
                return reader.apply(store.get());
            } catch (RuntimeException e) {
                LOG.warn("Could not read Drover's meters: {}", e.toString());
                return Map.of();
            }
        }
    }
}
