package dev.drover.server.cli;

import dev.drover.server.log.LogFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import tools.jackson.databind.json.JsonMapper;

/** A command's result on standard output, as text or with --json as one JSON value. Progress goes to standard error. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class Output {
    static final String JSON_OPTION = "--json";
    private static final int LONGEST_SLOTS = 30;

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(names = JSON_OPTION, description = "Print the result as JSON.")
    boolean json;

    void result(Object value, String text) {
        command.commandLine().getOut().println(json ? toJson(value) : text.stripTrailing());
    }

    void progress(String text) {
        command.commandLine().getErr().println(text);
    }

    /** Says what is about to be done. */
    void step(String text) {
        progress(text + " ...");
    }

    /** Sizes get a unit, and a long list of slots is cut short. JSON has both in full. */
    private static String cell(String column, @Nullable Object value) {
        String text = Objects.toString(value, "");
        if (value instanceof Number number && column.contains("bytes")) {
            return size(number.longValue());
        }
        return column.equals("slots") && text.length() > LONGEST_SLOTS
                ? text.substring(0, text.lastIndexOf(',', LONGEST_SLOTS)) + ",..."
                : text;
    }

    /** As PostgreSQL's pg_size_pretty does it. */
    static String size(long bytes) {
        List<String> units = List.of("bytes", "kB", "MB", "GB", "TB");
        int unit = 0;
        double amount = bytes;
        while (amount >= 10_240 && unit < units.size() - 1) {
            amount /= 1024;
            unit++;
        }
        return Math.round(amount) + " " + units.get(unit);
    }

    static String toJson(Object value) {
        return JsonMapper.shared().writerWithDefaultPrettyPrinter().writeValueAsString(value);
    }

    /** Keys and names are users' text, which must not reach a terminal as its control codes. */
    static String printable(@Nullable Object value) {
        return LogFormat.printable(Objects.toString(value, ""));
    }

    /** Rows in aligned columns under a title and the columns' names. A column named for bytes shows sizes. */
    static String table(String title, List<Map<String, @Nullable Object>> rows) {
        return table(
                title,
                rows.isEmpty() ? List.of() : List.copyOf(rows.getFirst().keySet()),
                rows.stream()
                        .<List<?>>map(row -> row.entrySet().stream()
                                .map(cell -> cell(cell.getKey(), cell.getValue()))
                                .toList())
                        .toList());
    }

    static String table(String title, List<String> columns, List<List<?>> rows) {
        if (rows.isEmpty()) {
            return title + ": none\n";
        }
        List<List<String>> lines = new ArrayList<>(List.of(columns));
        rows.forEach(row -> lines.add(row.stream().map(Output::printable).toList()));
        int[] widths = IntStream.range(0, lines.getFirst().size())
                .map(column -> lines.stream()
                        .mapToInt(line -> line.get(column).length())
                        .max()
                        .orElseThrow())
                .toArray();
        StringBuilder table = new StringBuilder(title).append(":\n");
        for (List<String> line : lines) {
            StringBuilder cells = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                String cell = line.get(column);
                cells.append("  ").append(cell).repeat(' ', widths[column] - cell.length());
            }
            table.append(cells.toString().stripTrailing()).append('\n');
        }
        return table.toString();
    }
}
