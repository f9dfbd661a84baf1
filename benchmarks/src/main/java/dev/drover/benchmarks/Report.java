package dev.drover.benchmarks;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The results, as Markdown tables. */
final class Report {
    private final Map<Unit, List<String>> comparisons = new EnumMap<>(Unit.class);
    private final List<String> java = new ArrayList<>();
    private final List<String> moves = new ArrayList<>();
    private final List<String> memory = new ArrayList<>();

    enum Unit {
        PER_SECOND("Transactions a second (more is better)", "%,.0f"),
        MILLISECONDS("Milliseconds (less is better)", "%,.1f");

        private final String heading;
        private final String format;

        Unit(String heading, String format) {
            this.heading = heading;
            this.format = format;
        }
    }

    /** @param absent what stands in the place of a target that has no figure */
    void compare(String title, Unit unit, Map<Target, Double> figures, String absent) {
        List<String> cells = new ArrayList<>(List.of(title));
        for (Target target : Target.values()) {
            Double figure = figures.get(target);
            cells.add(figure == null ? absent : String.format(Locale.ROOT, unit.format, figure));
        }
        cells.add(ratio(figures.get(Target.DROVER), figures.get(Target.POSTGRES)));
        cells.add(ratio(figures.get(Target.DROVER), figures.get(Target.PGBOUNCER)));
        comparisons.computeIfAbsent(unit, unused -> new ArrayList<>()).add(row(cells));
    }

    /** Both lists have pgjdbc's figure, then ShardingSphere's, then Drover's. */
    void java(String title, List<Double> perSecond, List<Double> cpuMicros) {
        List<String> cells = new ArrayList<>(List.of(title));
        for (int i = 0; i < perSecond.size(); i++) {
            cells.add(String.format(Locale.ROOT, "%,.0f (%.0f)", perSecond.get(i), cpuMicros.get(i)));
        }
        cells.add(ratio(perSecond.getLast(), perSecond.get(0)));
        cells.add(ratio(perSecond.getLast(), perSecond.get(1)));
        java.add(row(cells));
    }

    void move(String title, String figure) {
        moves.add(row(List.of(title, figure)));
    }

    void memory(String title, String peakResident, double seconds) {
        memory.add(row(List.of(title, peakResident, String.format(Locale.ROOT, "%.1f", seconds))));
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        comparisons.forEach((unit, rows) -> text.append(table(
                List.of(unit.heading, "PostgreSQL", "PgBouncer", "Drover", "Drover / PostgreSQL", "Drover / PgBouncer"),
                rows)));
        if (!java.isEmpty()) {
            text.append(table(
                    List.of(
                            "In Java, a second (and the application's CPU microseconds for each)",
                            "pgjdbc",
                            "ShardingSphere",
                            "Drover",
                            "Drover / pgjdbc",
                            "Drover / ShardingSphere"),
                    java));
        }
        if (!moves.isEmpty()) {
            text.append(table(List.of("Moves", "Drover"), moves));
        }
        if (!memory.isEmpty()) {
            text.append(table(List.of("A router with " + MemoryTrials.LIMITS, "Peak resident", "Seconds"), memory));
        }
        return text.toString();
    }

    private static String table(List<String> headings, List<String> rows) {
        return row(headings) + "| --- " + row(Collections.nCopies(headings.size() - 1, "---:")) + String.join("", rows)
                + "\n";
    }

    private static String row(List<String> cells) {
        return "| " + String.join(" | ", cells) + " |\n";
    }

    private static String ratio(@Nullable Double drover, @Nullable Double other) {
        return drover == null || other == null ? "" : String.format(Locale.ROOT, "%.2f", drover / other);
    }
}
