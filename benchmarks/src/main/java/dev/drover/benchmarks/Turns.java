package dev.drover.benchmarks;

import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToIntFunction;

/** Measures targets in turns, each round starting with another, so that a drift in the machine's speed hits all. */
record Turns(Servers servers, Report report, int seconds, int rounds) {
    /** The router's JVM needs this many runs to compile its hot path; the others need one, to fill their caches. */
    private static final int ROUTER_WARM_UPS = 3;

    interface Measurement<T> {
        double of(T target) throws IOException, SQLException, InterruptedException;
    }

    interface Work {
        void run() throws IOException, SQLException, InterruptedException;
    }

    Map<Target, Double> medians(String title, List<Target> targets, Measurement<Target> measurement)
            throws IOException, SQLException, InterruptedException {
        return medians(title, targets, target -> target == Target.DROVER ? ROUTER_WARM_UPS : 1, measurement);
    }

    <T> Map<T, Double> medians(String title, List<T> targets, ToIntFunction<T> warmUps, Measurement<T> measurement)
            throws IOException, SQLException, InterruptedException {
        for (T target : targets) {
            for (int left = warmUps.applyAsInt(target); left > 0; left--) {
                measurement.of(target);
            }
        }
        Map<T, List<Double>> samples = new HashMap<>();
        List<T> order = new ArrayList<>(targets);
        for (int round = 1; round <= rounds; round++) {
            StringBuilder progress = new StringBuilder(title + ", round " + round + ":");
            for (T target : order) {
                double figure = measurement.of(target);
                samples.computeIfAbsent(target, unused -> new ArrayList<>()).add(figure);
                progress.append(String.format(Locale.ROOT, "  %s %,.0f", target, figure));
            }
            System.err.println(progress);
            Collections.rotate(order, 1);
        }
        Map<T, Double> medians = new HashMap<>();
        samples.forEach((target, figures) -> medians.put(target, median(figures)));
        return medians;
    }

    static double millis(Work work) throws IOException, SQLException, InterruptedException {
        long start = System.nanoTime();
        work.run();
        return (System.nanoTime() - start) / 1e6;
    }

    static double median(List<Double> figures) {
        List<Double> sorted = figures.stream().sorted().toList();
        return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
    }
}
