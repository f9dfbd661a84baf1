package dev.drover.operations.advice;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A table or view, with its statistics. Each {@code sql} is a name as SQL spells it.
 *
 * @param changes updates and deletes, since the statistics were reset
 */
record Table(
        int oid,
        String schema,
        String name,
        String sql,
        boolean partitioned,
        @Nullable String viewDefinition,
        long bytes,
        long rows,
        long inserts,
        long changes,
        List<Field> columns,
        List<Constraint> constraints) {

    /** The figures are null until the table is analyzed. {@code topShare} is the commonest value's share of the rows. */
    record Field(
            String name,
            String sql,
            int typeOid,
            String typeSql,
            boolean notNull,
            @Nullable Long distinct,
            @Nullable Double topShare,
            @Nullable Double correlation) {}

    /** {@code kind} is pg_constraint's letter. */
    record Constraint(String sql, char kind, int parent, List<String> columns, List<String> parentColumns) {}

    Field column(String columnName) {
        return columns.stream()
                .filter(column -> column.name.equals(columnName))
                .findFirst()
                .orElseThrow();
    }

    List<Constraint> foreignKeys() {
        return constraints.stream().filter(each -> each.kind == 'f').toList();
    }
}
