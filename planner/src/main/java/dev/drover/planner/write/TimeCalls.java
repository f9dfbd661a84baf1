package dev.drover.planner.write;

import dev.drover.planner.resolve.Names;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Utility;
import dev.drover.planner.write.Substitution.Change;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds where a statement reads its transaction's time: in its text, and in the defaults of columns that it fills. */
public final class TimeCalls {
    private static final String OF_STATEMENT = "statement_timestamp";
    private static final Set<String> FUNCTIONS = Set.of("now", "transaction_timestamp", OF_STATEMENT);
    private static final Set<String> KEYWORDS =
            Set.of("current_timestamp", "current_date", "current_time", "localtimestamp", "localtime");
    private static final Pattern MAY_READ_TIME = Pattern.compile("now\\(|_timestamp\\(|CURRENT_|LOCALTIME");
    private static final Pattern PRECISION = Pattern.compile("\\(\\s*(\\d+)\\s*\\)$");
    private static final String SELECT = "SELECT ";

    private final Resolution resolution;
    private final List<Change<Times>> changes = new ArrayList<>();
    private final List<Change<Times>> addedColumns = new ArrayList<>();
    private final List<Relation> widened = new ArrayList<>();

    /** The times that a statement is to see on every shard. */
    public record Times(Instant transaction, Instant statement) {}

    /**
     * The ways to give a statement one time.
     *
     * @param whole also names the columns that it left to their defaults, which takes the right to insert into them
     * @param widened the tables of those columns
     * @param asWritten names no more columns than the statement does
     */
    public record Found(
            Substitution<Times> whole,
            List<Relation> widened,
            @Nullable Substitution<Times> asWritten) {}

    private TimeCalls(Resolution resolution) {
        this.resolution = resolution;
    }

    /** Null if the statement doesn't read the time, as far as its text and its tables' defaults show. */
    public static @Nullable Found in(Resolution resolution) {
        Statement statement = resolution.statement();
        if (!(statement instanceof Query || statement instanceof Dml || statement instanceof Utility.Call)) {
            return null;
        }
        TimeCalls calls = new TimeCalls(resolution);
        calls.find();
        List<Change<Times>> all = new ArrayList<>(calls.addedColumns);
        all.addAll(calls.changes);
        Substitution<Times> whole = Substitution.of(resolution.source(), all);
        return whole == null
                ? null
                : new Found(whole, List.copyOf(calls.widened), Substitution.of(resolution.source(), calls.changes));
    }

    private void find() {
        resolution.statement().walk(node -> {
            switch (node) {
                case Expr.Call call -> call(call);
                case Expr.ValueFunction value -> keyword(value);
                case Dml dml -> defaults(dml);
                default -> {}
            }
            return true;
        });
    }

    private void call(Expr.Call call) {
        String name = call.name().name();
        if (FUNCTIONS.contains(name)
                && call.args().isEmpty()
                && call.over() == null
                && Substitution.isBuiltIn(resolution, call)) {
            changes.add(new Change<>(call.span(), times -> at(name, times)));
        }
    }

    private void keyword(Expr.ValueFunction value) {
        String name = value.keyword();
        if (!KEYWORDS.contains(name)) {
            return;
        }
        Matcher precision = PRECISION.matcher(resolution.source().text(value.span()));
        if (!precision.find()) {
            changes.add(new Change<>(value.span(), times -> at(name, times)));
            return;
        }
        String type = "pg_catalog.\"" + (name.endsWith("stamp") ? "timestamp" : "time")
                + (name.startsWith("local") ? "" : "tz") + "\"(" + precision.group(1) + ")";
        changes.add(new Change<>(value.span(), times -> " CAST(" + at(name, times) + " AS " + type + ")"));
    }

    /** A function of the same name keeps the name of the result's column. */
    private static String at(String name, Times times) {
        Instant time = name.equals(OF_STATEMENT) ? times.statement() : times.transaction();
        return " drover.\"" + name + "\"('" + time + "')";
    }

    private void defaults(Dml dml) {
        Relation table = resolution.range(dml.table()).relation();
        if (table == null || table.columns().stream().noneMatch(TimeCalls::mayReadTime)) {
            return;
        }
        switch (dml) {
            case Dml.Insert insert -> {
                insert(table, insert);
                if (insert.onConflict() != null) {
                    assignments(table, insert.onConflict().assignments());
                }
            }
            case Dml.Update update -> assignments(table, update.assignments());
            case Dml.Merge merge -> {
                for (Part.MergeWhen when : merge.whens()) {
                    assignments(table, when.assignments());
                    if (when.values() != null) {
                        rows(table, when.columns(), List.of(when.values()));
                    }
                }
            }
            case Dml.Delete delete -> {}
        }
    }

    private void assignments(Relation table, List<Part.Assignment> assignments) {
        for (Part.Assignment assignment : assignments) {
            spellOut(
                    table,
                    assignment.columns().stream().map(Part.ColumnTarget::name).toList(),
                    assignment.multiple() && assignment.value() instanceof Expr.Row row
                            ? row.fields()
                            : List.of(assignment.value()));
        }
    }

    /** Replaces the word DEFAULT. */
    private void spellOut(Relation table, List<String> columns, List<Expr> values) {
        for (int i = 0; i < Math.min(columns.size(), values.size()); i++) {
            Function<Times, String> sql =
                    values.get(i) instanceof Expr.Default ? defaultOf(table.column(columns.get(i))) : null;
            if (sql != null) {
                changes.add(new Change<>(values.get(i).span(), sql));
            }
        }
    }

    private void insert(Relation table, Dml.Insert insert) {
        Query query = insert.source();
        if (query == null) {
            Function<Times, String> values = widen(table, insert.columns(), List.of());
            if (values != null) {
                addedColumns.add(new Change<>(insert.sourceSpan(), times -> " VALUES (" + values.apply(times) + ")"));
            }
            return;
        } else if (query.body() instanceof Query.Values values) {
            rows(table, insert.columns(), values.rows());
            return;
        }
        Outputs outputs = resolution.outputs(query);
        int width = insert.columns().isPresent()
                ? insert.columns().items().size()
                : outputs.columns().size();
        boolean known = outputs.complete()
                ? width == outputs.columns().size()
                : insert.columns().isPresent();
        Function<Times, String> values =
                known ? widen(table, insert.columns(), given(table, insert.columns(), width)) : null;
        if (values == null) {
            return;
        }
        // In a subquery a bare literal would become text, where here it takes its column's type.
        if (query.body() instanceof Query.Select select) {
            addedColumns.add(new Change<>(
                    Span.at(select.targets().span().end()),
                    times -> (width == 0 ? " " : ",") + values.apply(times) + " "));
        } else {
            Span source = insert.sourceSpan();
            addedColumns.add(
                    new Change<>(Span.at(source.start()), times -> " SELECT *," + values.apply(times) + " FROM ("));
            addedColumns.add(Change.insert(source.end(), ") AS drover_rows "));
        }
    }

    private void rows(Relation table, Clause<Part.ColumnTarget> columns, List<Part.ValuesRow> rows) {
        List<String> given = given(table, columns, rows.getFirst().values().size());
        rows.forEach(row -> spellOut(table, given, row.values()));
        boolean fits = rows.stream()
                .allMatch(row -> row.values().size() == given.size()
                        && row.values().stream().noneMatch(TimeCalls::isStar));
        Function<Times, String> values = fits ? widen(table, columns, given) : null;
        if (values != null) {
            rows.forEach(row ->
                    addedColumns.add(new Change<>(Span.at(row.span().end() - 1), times -> "," + values.apply(times))));
        }
    }

    private static boolean isStar(Expr value) {
        return value instanceof Expr.Star || (value instanceof Expr.Field field && field.name() == null);
    }

    private static List<String> given(Relation table, Clause<Part.ColumnTarget> columns, int width) {
        return columns.isPresent()
                ? columns.items().stream().map(Part.ColumnTarget::name).toList()
                : table.columns().stream().limit(width).map(Column::name).toList();
    }

    /** Adds the columns that are left to a default that reads the time. Gives their values, or null if there are none. */
    private @Nullable Function<Times, String> widen(
            Relation table, Clause<Part.ColumnTarget> columns, List<String> given) {
        List<String> names = new ArrayList<>(columns.isPresent() ? List.of() : given);
        List<Function<Times, String>> values = new ArrayList<>();
        for (Column column : table.columns()) {
            Function<Times, String> value = given.contains(column.name()) ? null : defaultOf(column);
            if (value != null) {
                names.add(column.name());
                values.add(value);
            }
        }
        if (values.isEmpty()) {
            return null;
        }
        widened.add(table);
        String list = names.stream().map(Quote::identifier).collect(Collectors.joining(", "));
        addedColumns.add(
                columns.isPresent()
                        ? Change.insert(columns.content().end(), ", " + list)
                        : Change.insert(columns.span().start(), " (" + list + ")"));
        return times -> values.stream().map(value -> value.apply(times)).collect(Collectors.joining(","));
    }

    private static boolean mayReadTime(Column column) {
        return column.defaultSql() != null
                && MAY_READ_TIME.matcher(column.defaultSql()).find();
    }

    /** The column's default at a given time; null if it doesn't read the time. */
    private @Nullable Function<Times, String> defaultOf(@Nullable Column column) {
        if (column == null || column.isGenerated() || !mayReadTime(column)) {
            return null;
        }
        Resolution select = Resolution.of(
                SELECT + column.defaultSql(), Names.qualified(resolution.names().schema()));
        Found found = in(select);
        return found == null
                ? null
                : times -> " (" + found.whole.render(select.source(), times).substring(SELECT.length()) + ")";
    }
}
