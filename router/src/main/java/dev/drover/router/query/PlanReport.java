package dev.drover.router.query;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Utility;
import dev.drover.planner.sql.Utility.Option;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** Writes steps and their plans as EXPLAIN's output. */
final class PlanReport {
    /**
     * One step.
     *
     * @param counted whether its visits' traffic was counted
     */
    record Section(
            String kind,
            String output,
            String sql,
            boolean counted,
            boolean readsInputs,
            SortedMap<Shard, Trace.Visit> visits) {}

    private final List<Section> sections;
    private final long nanos;
    private final boolean analyze;
    private final boolean verbose;
    private final boolean timing;
    private final boolean summary;

    PlanReport(List<Section> sections, Utility.Explain explain, long nanos) {
        this.sections = sections;
        this.nanos = nanos;
        analyze = explain.analyze();
        verbose = isOn(explain, "verbose", false);
        timing = analyze && isOn(explain, "timing", true);
        summary = analyze && isOn(explain, "summary", true);
    }

    private static boolean isOn(Utility.Explain explain, String name, boolean otherwise) {
        Option option = Option.find(explain.options(), name);
        return option == null ? otherwise : option.isOn();
    }

    List<String> text() {
        List<String> lines = new ArrayList<>();
        sections.forEach(section -> {
            SortedMap<Shard, Trace.Visit> visits = section.visits;
            String shards = visits.keySet().stream().map(Shard::name).collect(Collectors.joining(", "));
            lines.add(section.kind + (visits.isEmpty() ? "" : " on " + shards) + " -> " + section.output);
            ("SQL: " + sql(section)).lines().forEach(line -> lines.add("  " + line));
            visits.forEach((shard, visit) -> {
                lines.add("  Shard " + shard.name() + ":"
                        + (analyze && section.counted ? figures(section, visit.traffic) : ""));
                visit.plan.forEach(line -> lines.add("    " + line));
            });
        });
        if (summary) {
            lines.add("Execution Time: " + millis(nanos) + " ms");
        }
        return lines;
    }

    private String figures(Section section, Traffic traffic) {
        return (!section.readsInputs ? "" : " (input rows=" + traffic.rowsSent + " bytes=" + traffic.bytesSent + ")")
                + " (output rows=" + traffic.rows + " bytes=" + traffic.bytes
                + (timing ? " time=" + millis(traffic.nanos) + " ms)" : ")");
    }

    String json() {
        StringJoiner steps = new StringJoiner(",\n");
        sections.forEach(section -> {
            SortedMap<Shard, Trace.Visit> visits = section.visits;
            StringJoiner shards = new StringJoiner(",\n");
            visits.forEach((shard, visit) -> shards.add(json(shard, visit, section.counted)));
            steps.add(object(List.of(
                    "\"Step\": " + quote(section.kind),
                    "\"Output\": " + quote(section.output),
                    "\"SQL\": " + quote(sql(section)),
                    "\"Shards\": " + array(shards.toString()))));
        });
        List<String> members = new ArrayList<>(List.of("\"Steps\": " + array(steps.toString())));
        if (summary) {
            members.add("\"Execution Time\": " + millis(nanos));
        }
        return array(object(members));
    }

    private String json(Shard shard, Trace.Visit visit, boolean counted) {
        List<String> members = new ArrayList<>(List.of("\"Shard\": " + quote(shard.name())));
        if (analyze && counted) {
            members.add("\"Input Rows\": " + visit.traffic.rowsSent);
            members.add("\"Input Bytes\": " + visit.traffic.bytesSent);
            members.add("\"Output Rows\": " + visit.traffic.rows);
            members.add("\"Output Bytes\": " + visit.traffic.bytes);
        }
        if (timing && counted) {
            members.add("\"Time\": " + millis(visit.traffic.nanos));
        }
        members.add("\"Explain\": " + (visit.plan.isEmpty() ? "null" : visit.plan.getFirst()));
        return object(members);
    }

    /** PostgreSQL's own JSON plan, with the shard as the first member of its first object. */
    static String withShard(String json, Shard shard) {
        int at = json.indexOf('{') + 1;
        return at == 0
                ? json
                : json.substring(0, at) + "\n    \"Shard\": " + quote(shard.name()) + "," + json.substring(at);
    }

    private String sql(Section section) {
        return verbose && !section.visits.isEmpty()
                ? section.visits.firstEntry().getValue().sql
                : section.sql;
    }

    private static String millis(long nanos) {
        return String.format(Locale.ROOT, "%.3f", nanos / 1e6);
    }

    private static String object(List<String> members) {
        return "{\n" + String.join(",\n", members).indent(2) + "}";
    }

    private static String array(String items) {
        return "[\n" + items.indent(2) + "]";
    }

    private static String quote(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c == '"' || c == '\\') {
                json.append('\\').append(c);
            } else if (c < ' ') {
                json.append(c == '\n' ? "\\n" : String.format("\\u%04x", (int) c));
            } else {
                json.append(c);
            }
        }
        return json.append('"').toString();
    }
}
