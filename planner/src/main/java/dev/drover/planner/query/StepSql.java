package dev.drover.planner.query;

import dev.drover.planner.schema.Column;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.function.Function;

/**
 * A step's SQL: templates, with a hole for an input between each two. It keeps the client's {@code $n}.
 *
 * @param readsTables false if it reads nothing but its inputs, and so needs no snapshot
 * @param waitsForRows whether it locks rows, and waits for those that others have locked
 * @param storedColumns the tables' columns that it selects, if it selects nothing else; their types need no asking
 * @param needsDomains false if its rows may arrive in their domains' base types, which spares running the checks again
 */
public record StepSql(
        List<Template> pieces,
        List<Hole> holes,
        boolean readsTables,
        boolean waitsForRows,
        List<Column> storedColumns,
        boolean needsDomains) {
    /** What only the executor can write. */
    public sealed interface Hole {
        int input();

        /** A SELECT in parentheses that yields the input's rows in order. Its columns may have any names. */
        record Rows(int input) implements Hole {}

        /** The name of the type of one of the input's columns, counted from 0. */
        record ColumnType(int input, int column) implements Hole {}
    }

    /** The ids of the inputs that it reads. */
    public List<Integer> inputs() {
        return holes.stream().map(Hole::input).distinct().toList();
    }

    public String render(Source source, Function<Hole, String> fill) {
        StringBuilder out = new StringBuilder();
        for (int i = 0; i < holes.size(); i++) {
            pieces.get(i).renderTo(out, source).append(fill.apply(holes.get(i)));
        }
        return pieces.getLast().renderTo(out, source).toString();
    }

    /** The SQL with a short name in each hole, for people to read. */
    public String describe(Source source) {
        return render(source, hole -> switch (hole) {
            case Hole.Rows rows -> "input" + rows.input();
            case Hole.ColumnType type -> "input" + type.input() + ".c" + (type.column() + 1) + "%TYPE";
        });
    }
}
