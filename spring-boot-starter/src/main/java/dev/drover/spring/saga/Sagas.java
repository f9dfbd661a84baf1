package dev.drover.spring.saga;

import dev.drover.spring.command.CommandConflictException;
import dev.drover.spring.outbox.EventLog;
import dev.drover.spring.store.Store;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.util.Assert;

/** Starts sagas, and says where they stand. The outbox's relay runs them, on any instance. */
public final class Sagas {
    private final Store store;
    private final SagaTable table;
    private final Supplier<List<Saga<?>>> definitions;

    /** The definitions are asked for late, since their steps may use this. */
    public Sagas(Store store, EventLog log, Supplier<List<Saga<?>>> definitions) {
        this.store = store;
        this.table = new SagaTable(store, log);
        this.definitions = definitions;
    }

    /**
     * Records the saga, in the caller's transaction or else in a new one; it runs once that commits. Starting it again
     * with the same key, id and data does nothing.
     *
     * @throws CommandConflictException if the id was used with other data
     */
    public <T> SagaStatus start(Saga<T> saga, Object key, String id, T data) {
        SagaTable.Name name = nameOf(saga, key, id);
        Assert.isTrue(definitions.get().contains(saga), () -> "saga " + saga.name() + " must be a bean to be run");
        // Data that can't be read back would leave the saga stuck at its first step.
        store.json().mapper().readValue(store.json().write(data), saga.dataType());
        return store.inTransaction(() -> {
            Optional<SagaTable.Row> row;
            do {
                table.insert(name, data);
                row = table.find(name);
            } while (row.isEmpty());
            if (!Arrays.equals(row.get().digest(), store.json().digest(data))) {
                throw new CommandConflictException("saga id", id);
            }
            return row.get().status();
        });
    }

    /** Empty if the saga was never started, or finished longer ago than {@code drover.sagas.retention}. */
    public Optional<SagaStatus> status(Saga<?> saga, Object key, String id) {
        return table.find(nameOf(saga, key, id)).map(SagaTable.Row::status);
    }

    private static SagaTable.Name nameOf(Saga<?> saga, Object key, String id) {
        return new SagaTable.Name(saga, Store.requireKey(key), Store.requireName("a saga id", id));
    }
}
