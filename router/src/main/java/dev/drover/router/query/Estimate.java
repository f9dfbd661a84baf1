package dev.drover.router.query;

import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** One rough estimate for a plan over several shards. postgres_fdw reads it from the first line of EXPLAIN. */
final class Estimate {
    private static final Pattern TOP_NODE =
            Pattern.compile("^(\\w+).*\\(cost=([\\d.]+)\\.\\.([\\d.]+) rows=(\\d+) width=(\\d+)\\)$");

    private Estimate() {}

    /** Steps follow each other, and a step's shards work at the same time. */
    static String line(List<PlanReport.Section> sections) {
        double startup = 0;
        double total = 0;
        double rows = 0;
        double largestInput = 0;
        double width = 0;
        for (PlanReport.Section section : sections) {
            List<MatchResult> tops = section.visits().values().stream()
                    .flatMap(visit -> visit.plan.stream().limit(1))
                    .flatMap(line -> TOP_NODE.matcher(line).results())
                    .toList();
            startup = total + max(tops, 2);
            total += max(tops, 3);
            rows = tops.stream().mapToDouble(top -> number(top, 4)).sum();
            width = max(tops, 5);
            // A shard only guesses at the size of an input, which these two nodes' output doesn't depend on.
            boolean isBounded =
                    tops.stream().allMatch(top -> List.of("Limit", "Aggregate").contains(top.group(1)));
            if (section.readsInputs() && !isBounded) {
                rows = largestInput;
            }
            largestInput = Math.max(largestInput, rows);
        }
        return String.format(Locale.ROOT, "Total  (cost=%.2f..%.2f rows=%.0f width=%.0f)", startup, total, rows, width);
    }

    private static double max(List<MatchResult> tops, int group) {
        return tops.stream().mapToDouble(top -> number(top, group)).max().orElse(0);
    }

    private static double number(MatchResult top, int group) {
        return Double.parseDouble(top.group(group));
    }
}
