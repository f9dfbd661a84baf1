package dev.drover.server.trace;

import dev.drover.router.observe.Finished;
import dev.drover.router.observe.Observers;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.bridge.SLF4JBridgeHandler;
import org.slf4j.spi.LoggingEventBuilder;

/** Follows a router's statements, but only while they are traced or logged. */
public final class StatementWatch implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(StatementWatch.class);
    private static final int MAX_QUEUED_LINES = 10_000;
    private static final long NEVER = Long.MAX_VALUE;

    private final Observers observers;
    /** A log that nobody reads must not hold an event loop up. */
    private final ThreadPoolExecutor writer = new ThreadPoolExecutor(
            0,
            1,
            1,
            TimeUnit.MINUTES,
            new ArrayBlockingQueue<>(MAX_QUEUED_LINES),
            Thread.ofPlatform().name("statement-log").daemon().factory(),
            new ThreadPoolExecutor.DiscardPolicy());

    private volatile @Nullable Spans spans;
    private volatile long logFromNanos = NEVER;

    public StatementWatch(Observers observers) {
        this.observers = observers;
        if (Stream.of("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
                .map(System::getenv)
                .anyMatch(endpoint -> endpoint != null && !endpoint.isBlank())) {
            // Loading the SDK takes longer than the rest of start-up can spare.
            Thread.ofPlatform().name("start-tracing").daemon().start(this::startTracing);
        }
    }

    private void startTracing() {
        // OpenTelemetry reports a collector that is down through java.util.logging.
        SLF4JBridgeHandler.removeHandlersForRootLogger();
        SLF4JBridgeHandler.install();
        try {
            spans = new Spans();
            listenIfNeeded();
            LOG.info("Spans are being sent");
        } catch (RuntimeException e) {
            LOG.error("No spans are sent, because of a mistake in the OTEL_ variables: {}", e.getMessage());
        }
    }

    /** Logs the statements that take at least this long, or none. */
    public void logFrom(Optional<Duration> duration) {
        logFromNanos = duration.map(Duration::toNanos).orElse(NEVER);
        listenIfNeeded();
    }

    private synchronized void listenIfNeeded() {
        observers.listen(spans == null && logFromNanos == NEVER ? null : this::finished);
    }

    private void finished(Finished statement) {
        try {
            Spans tracing = spans;
            String traceId = tracing == null ? null : tracing.add(statement);
            if (statement.nanos() >= logFromNanos) {
                log(statement, traceId);
            }
        } catch (RuntimeException e) {
            LOG.warn("Could not trace or log a statement", e);
        }
    }

    private void log(Finished statement, @Nullable String traceId) {
        LoggingEventBuilder line = LOG.atInfo()
                .addKeyValue("operation", Facts.operation(statement))
                .addKeyValue("duration_ms", Math.round(statement.nanos() / 1e3) / 1e3);
        for (Map.Entry<String, Object> fact : Facts.of(statement).entrySet()) {
            line = line.addKeyValue(fact.getKey(), fact.getValue());
        }
        LoggingEventBuilder whole = traceId == null ? line : line.addKeyValue("trace_id", traceId);
        writer.execute(() -> whole.log("Statement"));
    }

    @Override
    public void close() throws InterruptedException {
        observers.listen(null);
        writer.shutdown();
        writer.awaitTermination(1, TimeUnit.SECONDS);
        Spans tracing = spans;
        if (tracing != null) {
            tracing.close();
        }
    }
}
