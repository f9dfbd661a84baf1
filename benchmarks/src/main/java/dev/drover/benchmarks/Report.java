package dev.drover.benchmarks;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The results, as Markdown tables. */
final class Report {
    private final Map<String, Table> tables = new LinkedHashMap<>();

    /** The table with this first heading, which is made when it is first asked for. */
    Table table(String... headings) {
        return tables.computeIfAbsent(headings[0], first -> new Table(List.of(headings)));
    }

    /** The page with these figures in its tables. Rows that weren't measured stay, and new tables go at the end. */
    String into(String page) {
        for (Table table : tables.values()) {
            Matcher old = Pattern.compile(
                            "(?m)^\\| " + Pattern.quote(table.headings().getFirst()) + " \\|.*\\n(\\|.*\\n)*")
                    .matcher(page);
            page = old.find()
                    ? page.substring(0, old.start()) + merged(old.group(), table) + page.substring(old.end())
                    : page + "\n" + table;
        }
        return page;
    }

    private static Table merged(String old, Table table) {
        Map<String, List<String>> rows = new LinkedHashMap<>();
        old.lines()
                .skip(2)
                .map(line -> List.of(line.substring(2, line.length() - 2).split(" \\| ", -1)))
                .filter(cells -> cells.size() == table.headings().size())
                .forEach(cells -> rows.put(cells.getFirst(), cells));
        table.rows().forEach(cells -> rows.put(cells.getFirst(), cells));
        return new Table(table.headings(), new ArrayList<>(rows.values()));
    }

    @Override
    public String toString() {
        return tables.values().stream().map(table -> table + "\n").collect(joining());
    }
}
