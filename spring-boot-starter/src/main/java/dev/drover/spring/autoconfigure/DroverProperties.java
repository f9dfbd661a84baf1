package dev.drover.spring.autoconfigure;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.Assert;

/**
 * The starter's settings. The connection's are Spring Boot's own, under {@code spring.datasource}.
 *
 * @param enabled Whether to configure Drover's beans.
 * @param keyspace A table of the keyspace that key scopes mean. Needed only if the database has several keyspaces.
 */
@ConfigurationProperties("drover")
public record DroverProperties(
        @DefaultValue("true") boolean enabled,
        @Nullable String keyspace,
        @DefaultValue ForCommands commands,
        @DefaultValue ForOutbox outbox,
        @DefaultValue ForSagas sagas,
        @DefaultValue ForCounters counters) {

    /**
     * Idempotent commands.
     *
     * @param retention How long a result is kept. A retry after that runs the command again.
     */
    public record ForCommands(@DefaultValue("30d") Duration retention) {
        public ForCommands {
            requirePositive("commands.retention", retention);
        }
    }

    /**
     * The outbox and its relay.
     *
     * @param relay Whether this instance delivers events and runs sagas.
     * @param concurrency How many keys' events this instance handles at once.
     * @param pollInterval How often to look for retries, and for events that other instances have left.
     * @param timeout How long a handler or a saga's step may take before it is interrupted and counts as failed.
     * @param retryDelay The wait after an event's first failure. It doubles with each further one.
     * @param maxRetryDelay The longest wait between two attempts.
     * @param retention How long a delivered event is kept.
     */
    public record ForOutbox(
            @DefaultValue("true") boolean relay,
            @DefaultValue("8") int concurrency,
            @DefaultValue("1s") Duration pollInterval,
            @DefaultValue("30s") Duration timeout,
            @DefaultValue("1s") Duration retryDelay,
            @DefaultValue("5m") Duration maxRetryDelay,
            @DefaultValue("7d") Duration retention) {
        public ForOutbox {
            requireCount("outbox.concurrency", concurrency);
            requirePositive("outbox.poll-interval", pollInterval);
            requirePositive("outbox.timeout", timeout);
            requirePositive("outbox.retry-delay", retryDelay);
            requirePositive("outbox.max-retry-delay", maxRetryDelay);
            requirePositive("outbox.retention", retention);
        }
    }

    /**
     * Sagas.
     *
     * @param retention How long a finished saga is kept. Starting it after that runs it again.
     */
    public record ForSagas(@DefaultValue("30d") Duration retention) {
        public ForSagas {
            requirePositive("sagas.retention", retention);
        }
    }

    /**
     * Salted counters.
     *
     * @param salts How many rows share a counter's writes. It can be changed at any time.
     */
    public record ForCounters(@DefaultValue("32") int salts) {
        public ForCounters {
            requireCount("counters.salts", salts);
        }
    }

    private static void requirePositive(String name, Duration time) {
        Assert.isTrue(time.toMillis() > 0, "drover." + name + " must be at least 1ms");
    }

    private static void requireCount(String name, int count) {
        Assert.isTrue(count >= 1 && count <= 10_000, "drover." + name + " must be from 1 to 10000");
    }
}
