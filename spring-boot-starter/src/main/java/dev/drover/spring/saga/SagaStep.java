package dev.drover.spring.saga;

import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One transaction of a saga. It runs in the scope of one key: the saga's, unless {@link #onKey} names another. */
public final class SagaStep<T> {
    final String name;
    final Consumer<T> action;
    final @Nullable Consumer<T> compensation;
    final @Nullable String keyspace;
    final @Nullable Function<T, ?> key;

    private SagaStep(
            String name,
            Consumer<T> action,
            @Nullable Consumer<T> compensation,
            @Nullable String keyspace,
            @Nullable Function<T, ?> key) {
        this.name = name;
        this.action = action;
        this.compensation = compensation;
        this.keyspace = keyspace;
        this.key = key;
    }

    /** The name is stored with running sagas, so keep it until they have finished. */
    public static <T> SagaStep<T> of(String name, Consumer<T> action) {
        return new SagaStep<>(Saga.requirePlain(name), action, null, null, null);
    }

    /** What undoes the step if a later one aborts. It is tried until it succeeds. */
    public SagaStep<T> compensatedBy(Consumer<T> undo) {
        return new SagaStep<>(name, action, undo, keyspace, key);
    }

    /** Runs the step on another key of the saga's keyspace. */
    public SagaStep<T> onKey(Function<T, ?> otherKey) {
        return new SagaStep<>(name, action, compensation, null, otherKey);
    }

    /** Runs the step on a key of the keyspace for which {@code DroverTables.createCommands} was given this table. */
    public SagaStep<T> onKey(String distributedTable, Function<T, ?> otherKey) {
        return new SagaStep<>(name, action, compensation, distributedTable, otherKey);
    }
}
