package dev.drover.spring.saga;

import dev.drover.jdbc.KeyScope;
import dev.drover.jdbc.Shards;
import dev.drover.spring.command.Commands;
import dev.drover.spring.outbox.EventLog;
import dev.drover.spring.outbox.OutboxEvent;
import dev.drover.spring.outbox.OutboxHandler;
import dev.drover.spring.saga.SagaStatus.State;
import dev.drover.spring.store.Store;
import dev.drover.spring.store.Sweeper;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Takes a saga one step on for each of its events. The step commits first, as a command under its own key, and the saga's
 * row follows; after a crash between the two, the command's stored outcome stands in for the step.
 */
public final class SagaRunner {
    /** The reason is null if the step was done. */
    record Outcome(@Nullable String reason) {}

    private final Store store;
    private final SagaTable table;
    private final Commands commands;
    private final Shards shards;
    private final ObservationRegistry observations;

    public SagaRunner(Store store, EventLog log, Commands commands, Shards shards, ObservationRegistry observations) {
        this.store = store;
        this.table = new SagaTable(store, log);
        this.commands = commands;
        this.shards = shards;
        this.observations = observations;
    }

    /** A relay's handlers for these sagas, by channel. */
    public Map<String, OutboxHandler> handlers(List<Saga<?>> sagas) {
        Map<String, OutboxHandler> handlers = new HashMap<>();
        for (Saga<?> saga : sagas) {
            if (handlers.put(saga.channel(), event -> handle(saga, event)) != null) {
                throw new IllegalStateException("two sagas are named " + saga.name());
            }
        }
        return handlers;
    }

    private <T> void handle(Saga<T> saga, OutboxEvent event) {
        SagaTable.Turn turn = event.payload().as(SagaTable.Turn.class);
        SagaTable.Name name = new SagaTable.Name(saga, event.key(), turn.id());
        table.find(name)
                .filter(row -> row.run().equals(turn.run()) && row.sequence() == event.sequence())
                .ifPresent(row -> table.advance(name, row, takeStep(saga, event.key(), row)));
    }

    private <T> SagaStatus takeStep(Saga<T> saga, Object sagaKey, SagaTable.Row row) {
        int index = saga.indexOf(row.status().step());
        SagaStep<T> step = saga.steps().get(index);
        T data = store.json().mapper().readValue(row.data(), saga.dataType());
        boolean forward = row.status().state() == State.PENDING;
        Consumer<T> work = forward ? step.action : Objects.requireNonNullElse(step.compensation, nothing -> {});
        Object key = step.key == null ? sagaKey : step.key.apply(data);
        Commands stored = step.keyspace == null ? commands : commands.in(step.keyspace);
        KeyScope scope = (step.keyspace == null ? shards : shards.keyspace(step.keyspace)).scope(key);
        String id = Sweeper.SAGA_STEP + row.run() + (forward ? ":do:" : ":undo:") + step.name;
        Function<Supplier<Outcome>, Outcome> once =
                command -> scope.call(() -> stored.execute(key, id, null, Outcome.class, command));
        Outcome outcome;
        try {
            outcome = once.apply(() -> {
                Observation.createNotStarted("drover.saga.step", observations)
                        .lowCardinalityKeyValue("saga", saga.name())
                        .lowCardinalityKeyValue("step", step.name)
                        .lowCardinalityKeyValue("action", forward ? "run" : "compensate")
                        .observe(() -> work.accept(data));
                return new Outcome(null);
            });
        } catch (SagaAbortedException aborted) {
            if (!forward) {
                throw aborted;
            }
            // Stored under the step's id, so a slower delivery can't commit the step after the saga has turned back.
            outcome = once.apply(
                    () -> new Outcome(String.valueOf(aborted.getMessage()).replace('\0', ' ')));
        }
        if (!forward || outcome.reason() != null) {
            return before(saga, index, forward ? outcome.reason() : row.status().reason());
        }
        return index + 1 == saga.steps().size()
                ? new SagaStatus(State.DONE, null, null)
                : new SagaStatus(State.PENDING, saga.steps().get(index + 1).name, null);
    }

    private static SagaStatus before(Saga<?> saga, int index, @Nullable String reason) {
        return saga.steps().subList(0, index).reversed().stream()
                .filter(step -> step.compensation != null)
                .findFirst()
                .map(step -> new SagaStatus(State.COMPENSATING, step.name, reason))
                .orElse(new SagaStatus(State.COMPENSATED, null, reason));
    }
}
