package dev.drover.planner.write;

import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Cuts the rows of an INSERT's VALUES around the values that place them. */
final class ValuesRows {
    private final Resolution resolution;
    private final InsertedColumns columns;
    private final List<Column> omitted;
    private final List<Column> written;

    ValuesRows(Resolution resolution, InsertedColumns columns) {
        this.resolution = resolution;
        this.columns = columns;
        omitted = columns.omitted();
        written = columns.table().placingColumns().stream()
                .filter(column -> !omitted.contains(column))
                .sorted(Comparator.comparingInt(columns::place))
                .toList();
    }

    /** The row of DEFAULT VALUES. */
    WritePlan.Row defaultRow() {
        return new WritePlan.Row(defaults(Template.of("("), omitted), Template.of(")"));
    }

    boolean keysReadTables(Part.ValuesRow row) {
        return written.stream()
                .anyMatch(column -> Pinning.readsTables(resolution, row.values().get(columns.place(column))));
    }

    WritePlan.Row row(Part.ValuesRow row) {
        List<WritePlan.Cell> cells = new ArrayList<>();
        int at = row.span().start();
        for (Column column : written) {
            Expr value = row.values().get(columns.place(column));
            Template before = copy(new Span(at, value.span().start()));
            cells.add(
                    value instanceof Expr.Default
                            ? defaults(before, List.of(column)).getFirst()
                            : new WritePlan.Cell(
                                    before,
                                    column,
                                    copy(value.span()),
                                    KeyOperand.of(value, column.keyType(), resolution.names()),
                                    false));
            at = value.span().end();
        }
        Template.Builder rest = Template.builder(resolution.source())
                .copy(new Span(at, row.span().end() - 1));
        if (omitted.isEmpty()) {
            return new WritePlan.Row(cells, rest.text(")").build());
        }
        cells.addAll(defaults(rest.text(", ").build(), omitted));
        return new WritePlan.Row(cells, Template.of(")"));
    }

    private List<WritePlan.Cell> defaults(Template before, List<Column> placing) {
        return placing.stream()
                .map(column -> new WritePlan.Cell(
                        column.equals(placing.getFirst()) ? before : Template.of(", "),
                        column,
                        Template.of(columns.defaultSql(column)),
                        new KeyOperand.Expression(),
                        true))
                .toList();
    }

    private Template copy(Span span) {
        return Template.builder(resolution.source()).copy(span).build();
    }
}
