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
import java.util.stream.IntStream;

/** Measures targets in turns, each round starting with another, so that a drift in the machine's speed hits all. */
record Turns(Servers servers, Report report, int seconds, int rounds) {
    /** The router's JVM needs this many runs to compile its hot path; the others need one, to fill their caches. */
    private static final int ROUTER_WARM_UPS = 3;

    private static final int ROUTER_WARM_UP_SECONDS = 12;

    interface Measurement<T> {
        double of(T target) throws IOException, SQLException, InterruptedException;
    }

    /** Gives several figures of one run, the main one first. */
    interface Measurements<T> {
        List<Double> of(T target) throws IOException, SQLException, InterruptedException;
    }

    interface Work {
        void run() throws IOException, SQLException, InterruptedException;
    }

    Map<Target, Double> medians(String title, List<Target> targets, Measurement<Target> measurement)
            throws IOException, SQLException, InterruptedException {
        return medians(title, targets, Turns::warmUps, measurement);
    }

    /** For runs of {@link #seconds} each. */
    int timedWarmUps(Target target) {
        return target == Target.DROVER ? Math.ceilDiv(ROUTER_WARM_UP_SECONDS, seconds) : 1;
    }

    static int warmUps(Target target) {
        return target == Target.DROVER ? ROUTER_WARM_UPS : 1;
    }

    <T> Map<T, Double> medians(String title, List<T> targets, ToIntFunction<T> warmUps, Measurement<T> measurement)
            throws IOException, SQLException, InterruptedException {
        return figure(severalMedians(title, targets, warmUps, target -> List.of(measurement.of(target))), 0);
    }

    /** One of each target's figures. */
    static <T> Map<T, Double> figure(Map<T, List<Double>> figures, int index) {
        Map<T, Double> one = new HashMap<>();
        figures.forEach((target, all) -> one.put(target, all.get(index)));
        return one;
    }

    <T> Map<T, List<Double>> severalMedians(
            String title, List<T> targets, ToIntFunction<T> warmUps, Measurements<T> measurement)
            throws IOException, SQLException, InterruptedException {
        for (T target : targets) {
            for (int left = warmUps.applyAsInt(target); left > 0; left--) {
                measurement.of(target);
            }
        }
        Map<T, List<List<Double>>> samples = new HashMap<>();
        List<T> order = new ArrayList<>(targets);
        for (int round = 1; round <= rounds; round++) {
            StringBuilder progress = new StringBuilder(title + ", round " + round + ":");
            for (T target : order) {
                List<Double> figures = measurement.of(target);
                samples.computeIfAbsent(target, unused -> new ArrayList<>()).add(figures);
                progress.append(String.format(Locale.ROOT, "  %s %,.0f", target, figures.getFirst()));
            }
            System.err.println(progress);
            Collections.rotate(order, 1);
        }
        Map<T, List<Double>> medians = new HashMap<>();
        samples.forEach((target, runs) -> medians.put(
                target,
                IntStream.range(0, runs.getFirst().size())
                        .mapToObj(index ->
                                median(runs.stream().map(run -> run.get(index)).toList()))
                        .toList()));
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
