package dev.drover.spring.autoconfigure;

import dev.drover.jdbc.Shards;
import dev.drover.spring.command.Commands;
import dev.drover.spring.counter.Counters;
import dev.drover.spring.outbox.EventLog;
import dev.drover.spring.outbox.Outbox;
import dev.drover.spring.outbox.OutboxHandler;
import dev.drover.spring.outbox.Relay;
import dev.drover.spring.outbox.RelaySettings;
import dev.drover.spring.saga.Saga;
import dev.drover.spring.saga.SagaRunner;
import dev.drover.spring.saga.Sagas;
import dev.drover.spring.store.Store;
import dev.drover.spring.store.Sweeper;
import io.micrometer.observation.ObservationRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.util.function.SingletonSupplier;
import tools.jackson.databind.json.JsonMapper;

/** Commands, the outbox, sagas and counters. None touches its tables until the application uses it. */
@AutoConfiguration(after = {DroverAutoConfiguration.class, DataSourceAutoConfiguration.class})
@ConditionalOnBooleanProperty(name = "drover.enabled", matchIfMissing = true)
@ConditionalOnSingleCandidate(DataSource.class)
public final class DroverPatternsAutoConfiguration {
    @Bean
    @DependsOnDatabaseInitialization
    Store droverStore(DataSource source, PlatformTransactionManager transactions, ObjectProvider<JsonMapper> json) {
        return new Store(source, transactions, json.getIfUnique(JsonMapper::new));
    }

    @Bean
    Commands droverCommands(Store store, ObjectProvider<ObservationRegistry> observations) {
        return new Commands(store, DroverAutoConfiguration.orNone(observations));
    }

    @Bean
    EventLog droverEventLog(Store store) {
        return new EventLog(store);
    }

    @Bean
    Outbox droverOutbox(EventLog log) {
        return new Outbox(log);
    }

    @Bean
    Sagas droverSagas(Store store, EventLog log, ObjectProvider<Saga<?>> definitions) {
        return new Sagas(
                store, log, SingletonSupplier.of(() -> definitions.stream().toList())::obtain);
    }

    @Bean
    SagaRunner droverSagaRunner(
            Store store,
            EventLog log,
            Commands commands,
            Shards shards,
            ObjectProvider<ObservationRegistry> observations) {
        return new SagaRunner(store, log, commands, shards, DroverAutoConfiguration.orNone(observations));
    }

    @Bean
    Counters droverCounters(Store store, DroverProperties properties) {
        return new Counters(store, properties.counters().salts());
    }

    @Bean
    @ConditionalOnBooleanProperty(name = "drover.outbox.relay", matchIfMissing = true)
    Relay droverRelay(
            EventLog log,
            SagaRunner runner,
            ObjectProvider<Saga<?>> sagas,
            ObjectProvider<OutboxHandler> handlerBeans,
            ObjectProvider<ObservationRegistry> observations,
            DroverProperties properties) {
        Map<String, OutboxHandler> channels =
                new HashMap<>(runner.handlers(sagas.stream().toList()));
        List<OutboxHandler> handlers = handlerBeans.orderedStream().toList();
        if (!handlers.isEmpty()) {
            channels.put(Outbox.EVENTS, event -> {
                for (OutboxHandler handler : handlers) {
                    handler.handle(event);
                }
            });
        }
        DroverProperties.ForOutbox outbox = properties.outbox();
        RelaySettings settings = new RelaySettings(
                outbox.concurrency(),
                outbox.pollInterval(),
                outbox.timeout(),
                outbox.retryDelay(),
                outbox.maxRetryDelay());
        return new Relay(log, channels, settings, DroverAutoConfiguration.orNone(observations));
    }

    @Bean
    Sweeper droverSweeper(Store store, DroverProperties properties) {
        return new Sweeper(
                store,
                new Sweeper.Retentions(
                        properties.commands().retention(),
                        properties.outbox().retention(),
                        properties.sagas().retention()));
    }
}
