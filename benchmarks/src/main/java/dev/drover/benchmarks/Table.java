package dev.drover.benchmarks;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A Markdown table. Its first heading identifies it on the benchmarks page, and its first column is text. */
record Table(List<String> headings, List<List<String>> rows) {
    Table(List<String> headings) {
        this(headings, new ArrayList<>());
    }

    void add(String... cells) {
        rows.add(List.of(cells));
    }

    static String whole(@Nullable Double figure) {
        return figure == null ? "" : String.format(Locale.ROOT, "%,.0f", figure);
    }

    static String tenths(@Nullable Double figure) {
        return figure == null ? "" : String.format(Locale.ROOT, "%,.1f", figure);
    }

    static String ratio(@Nullable Double figure, @Nullable Double other) {
        return figure == null || other == null ? "" : String.format(Locale.ROOT, "%.2f", figure / other);
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder(line(headings));
        text.append("| --- ").append(line(Collections.nCopies(headings.size() - 1, "---:")));
        rows.forEach(row -> text.append(line(row)));
        return text.toString();
    }

    private static String line(List<String> cells) {
        return "| " + String.join(" | ", cells) + " |\n";
    }
}
