package dev.drover.server.trace;

import dev.drover.planner.sql.Source;
import dev.drover.router.observe.Finished;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.autoconfigure.AutoConfiguredOpenTelemetrySdk;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Makes a span of each sampled statement. The SDK sends them from a bounded queue, on a thread of its own. */
final class Spans implements AutoCloseable {
    private static final String PARENT = "traceparent";
    private static final String IN_COMMENT = PARENT + "='";
    private static final int FLUSH_LIMIT_SECONDS = 3;
    private static final Map<String, String> DEFAULTS = Map.of(
            "otel.service.name", "drover",
            "otel.exporter.otlp.protocol", "http/protobuf",
            "otel.traces.sampler", "parentbased_traceidratio",
            "otel.traces.sampler.arg", "0.01",
            "otel.metrics.exporter", "none",
            "otel.logs.exporter", "none");
    private static final TextMapGetter<String> ONLY_PARENT = new TextMapGetter<>() {
        @Override
        public Iterable<String> keys(String parent) {
            return List.of(PARENT);
        }

        @Override
        public @Nullable String get(@Nullable String parent, String key) {
            return key.equals(PARENT) ? parent : null;
        }
    };

    private final OpenTelemetrySdk sdk = AutoConfiguredOpenTelemetrySdk.builder()
            .addPropertiesSupplier(() -> DEFAULTS)
            .disableShutdownHook()
            .build()
            .getOpenTelemetrySdk();
    private final Tracer tracer = sdk.getTracer("dev.drover");

    /** Returns the id of its trace, or null if it is in none. */
    @Nullable
    String add(Finished statement) {
        Instant end = Instant.now();
        Context parent = parentOf(statement);
        Span span = tracer.spanBuilder("statement")
                .setParent(parent)
                .setSpanKind(SpanKind.SERVER)
                .setStartTimestamp(end.minusNanos(statement.nanos()))
                .startSpan();
        if (!span.isRecording()) {
            return null;
        }
        String operation = Facts.operation(statement);
        span.updateName(operation)
                .setAttribute("db.system.name", "postgresql")
                .setAttribute("db.operation.name", operation);
        Facts.of(statement).forEach((name, value) -> {
            if (value instanceof Long number) {
                span.setAttribute("drover." + name, number.longValue());
            } else {
                span.setAttribute("drover." + name, value.toString());
            }
        });
        if (statement.error() != null) {
            span.setStatus(StatusCode.ERROR);
        }
        span.end(end);
        return span.getSpanContext().getTraceId();
    }

    private static Context parentOf(Finished statement) {
        Source source = statement.source();
        String text = source.text();
        int at = text.indexOf(IN_COMMENT, source.body().end());
        if (at < 0) {
            at = text.lastIndexOf(IN_COMMENT, source.body().start());
        }
        int start = at + IN_COMMENT.length();
        int end = at < 0 ? -1 : text.indexOf('\'', start);
        String parent = end < 0 ? statement.traceParent() : text.substring(start, end);
        return parent == null
                ? Context.root()
                : W3CTraceContextPropagator.getInstance().extract(Context.root(), parent, ONLY_PARENT);
    }

    @Override
    public void close() {
        sdk.shutdown().join(FLUSH_LIMIT_SECONDS, TimeUnit.SECONDS);
    }
}
