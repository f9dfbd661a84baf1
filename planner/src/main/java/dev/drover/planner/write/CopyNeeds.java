package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.TableSet;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Utility;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What it takes for a {@link CopyPlan.From} to act as one COPY of the client's own columns would.
 *
 * @param wholeness null if the rows may go in any parts
 * @param withOneDefault the placing columns whose default is the same for all rows
 * @param naming null if the client names every placing column
 */
public record CopyNeeds(
        @Nullable Wholeness wholeness,
        List<Column> withOneDefault,
        @Nullable Naming naming) {
    /** The SQL gives false if the role lacks only the right to name the placing columns. */
    public record Naming(String rightsSql, SqlError otherwise) {}

    public static CopyNeeds of(Analysis analysis) {
        Resolution resolution = analysis.resolution();
        Utility.Copy copy = (Utility.Copy) resolution.statement();
        Range named = resolution.range(Objects.requireNonNull(copy.table()));
        InsertedColumns columns = new InsertedColumns(named, copy.columns(), Dml.Overriding.NONE, -1);
        Schema schema = resolution.names().schema();
        String ofCode = new StepEffects(analysis, new Sharing(resolution))
                .whyOneStatement(copy, TableSet.of(named, schema), null);
        List<Column> added = columns.omitted();
        String rightsSql =
                columns.rightsSql(added) + " OR NOT " + Rights.onColumns(columns.table(), "INSERT", columns.given());
        return new CopyNeeds(
                Wholeness.of(columns.table(), ofCode),
                columns.table().placingColumns().stream()
                        .filter(column -> columns.hasOneDefault(column, schema))
                        .toList(),
                added.isEmpty() ? null : new Naming(rightsSql, columns.refusalToName(added)));
    }
}
