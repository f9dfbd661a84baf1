package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The columns to which an INSERT, or one in a MERGE, gives values, and where the placing columns are among them. */
final class InsertedColumns {
    private final Range named;
    private final @Nullable WriteTarget target;
    private final Clause<Part.ColumnTarget> listed;
    private final Dml.Overriding overriding;
    private final List<String> given;

    /** @param values how many each row has; -1 if that isn't known */
    InsertedColumns(Range named, Clause<Part.ColumnTarget> listed, Dml.Overriding overriding, int values) {
        this.named = named;
        this.listed = listed;
        this.overriding = overriding;
        target = WriteTarget.of(named);
        if (listed.isPresent()) {
            given = listed.items().stream().map(Part.ColumnTarget::name).toList();
        } else {
            given = values >= 0 && named.isComplete() ? named.columns().subList(0, values) : named.columns();
        }
    }

    static InsertedColumns of(Range named, Part.MergeWhen insert) {
        Part.ValuesRow row = insert.values();
        return new InsertedColumns(
                named,
                insert.columns(),
                insert.overriding(),
                row == null ? 0 : row.values().size());
    }

    /** In order. Where the statement doesn't say, there may be too many. */
    List<String> given() {
        return given;
    }

    Relation table() {
        return Objects.requireNonNull(target).relation();
    }

    /** A placing column's place among the values, or -1. */
    int place(Column column) {
        List<Integer> places = places(column);
        return IntStream.range(0, given.size())
                .filter(i -> places.contains(named.columns().indexOf(given.get(i))))
                .findFirst()
                .orElse(-1);
    }

    private List<Integer> places(Column column) {
        List<Integer> places = Objects.requireNonNull(target).places(column);
        if (places.isEmpty() || (overriding == Dml.Overriding.USER_VALUE && column.isIdentity())) {
            throw SqlError.refusal(
                    "choose a shard for these rows of " + table(),
                    "The statement has no way to give a value to column " + column.name() + ", which places them.",
                    "Insert into the table itself, without OVERRIDING USER VALUE.");
        }
        return places;
    }

    /** A placing column as the named table or view has it. */
    Column asNamed(Column column) {
        if (table().equals(named.relation())) {
            return column;
        }
        return Alignment.table(named).columns().get(places(column).getFirst());
    }

    String defaultSql(Column column) {
        return Objects.requireNonNullElse(asNamed(column).defaultSql(), Keys.defaultSql(table(), column));
    }

    /** Whether a column's default is the same for all the rows of a statement. */
    boolean hasOneDefault(Column column, Schema schema) {
        if (column.isIdentity()) {
            return false;
        }
        Resolution select = Resolution.of("SELECT " + defaultSql(column), Names.qualified(schema));
        return !new Contents(select).isVolatile(select.statement());
    }

    /** The placing columns that the statement leaves out. They are put after its own. */
    List<Column> omitted() {
        return table().placingColumns().stream()
                .filter(column -> place(column) < 0)
                .toList();
    }

    /** Whether the role may give values to these columns. */
    String rightsSql(List<Column> added) {
        return Rights.onColumns(
                Alignment.table(named),
                "INSERT",
                added.stream().map(column -> asNamed(column).name()).toList());
    }

    SqlError refusalToName(List<Column> added) {
        String list = quoted(added);
        return SqlError.refusal(
                "insert into " + named.relation() + " over several shards as this role",
                "The home shard must work out " + list + " first, and the role may not give the rows those values.",
                "GRANT INSERT (" + list + ") ON "
                        + Alignment.table(named).name().sql() + " to the role.");
    }

    private String quoted(List<Column> added) {
        return added.stream()
                .map(column -> Quote.identifier(asNamed(column).name()))
                .collect(Collectors.joining(", "));
    }

    /** Adds what stands between the table and the rows, for rows with more values after the statement's own. */
    Template.Builder list(Template.Builder sql, List<Column> added) {
        if (added.isEmpty()) {
            sql.text(" ").copy(listed.span());
        } else {
            sql.text(" (");
            if (listed.isPresent()) {
                sql.copy(listed.content()).text(", ");
            } else {
                given.forEach(name -> sql.text(Quote.identifier(name) + ", "));
            }
            sql.text(quoted(added) + ")");
        }
        // PostgreSQL has already rejected any value of the client's that needed this.
        return sql.text(
                overriding == Dml.Overriding.USER_VALUE ? " OVERRIDING USER VALUE " : " OVERRIDING SYSTEM VALUE ");
    }
}
