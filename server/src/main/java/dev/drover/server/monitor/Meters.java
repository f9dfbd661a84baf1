package dev.drover.server.monitor;

import dev.drover.router.Router;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleFunction;

/** The Micrometer registry. Its meters come and go with the samples, so a figure that is unknown now has no series. */
final class Meters {
    private record Series(Figure figure, List<String> labels) {}

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<Series, Meter> meters = new HashMap<>();
    private final Map<Series, Double> values = new HashMap<>();

    Meters(Router router) {
        registry.getPrometheusRegistry().register(new Histograms(router));
        List.of(new JvmMemoryMetrics(), new ProcessorMetrics(), new FileDescriptorMetrics(), new UptimeMetrics())
                .forEach(binder -> binder.bindTo(registry));
    }

    synchronized String scrape(List<Sample> samples) {
        values.clear();
        samples.forEach(sample -> values.put(new Series(sample.figure(), sample.labels()), sample.value()));
        for (Series known : List.copyOf(meters.keySet())) {
            if (!values.containsKey(known)) {
                registry.remove(Objects.requireNonNull(meters.remove(known)));
            }
        }
        values.keySet().forEach(series -> meters.computeIfAbsent(series, this::register));
        return registry.scrape();
    }

    private Meter register(Series series) {
        Figure figure = series.figure;
        Tags tags = Tags.of(series.labels.toArray(String[]::new));
        ToDoubleFunction<Map<Series, Double>> value = all -> all.getOrDefault(series, Double.NaN);
        return figure.isCounter()
                ? FunctionCounter.builder(figure.metric(), values, value)
                        .description(figure.help)
                        .tags(tags)
                        .register(registry)
                : Gauge.builder(figure.metric(), values, value)
                        .description(figure.help)
                        .tags(tags)
                        .register(registry);
    }
}
