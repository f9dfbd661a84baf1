package dev.drover.acceptance.generator;

import static dev.drover.acceptance.generator.Scope.concat;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** One write, whose outcome doesn't depend on the order in which it meets rows. */
final class Writes {
    /** Tables of two keyspaces and of the home shard, and a reference table. Those listed first have no unique key. */
    private static final List<String> TARGETS =
            List.of("sparse", "event", "event", "token", "vacant", "memo", "account", "entry", "part", "label", "kind");

    private static final Map<String, List<String>> PRIMARY_KEYS = Map.of(
            "account", List.of("k"),
            "entry", List.of("k", "id"),
            "part", List.of("id"),
            "label", List.of("s"),
            "kind", List.of("k"));

    private final Relation table;
    private final Relation target;
    private final List<String> primaryKey;
    private final Scope outer;
    private final Scope rows;

    /** A statement, and the tables that it may change. */
    record Write(String sql, List<String> tables) {}

    private Writes(Scope outer, Choices c) {
        this.outer = outer;
        String name = c.among(TARGETS);
        table = outer.relations().stream()
                .filter(relation -> relation.sql().equals(name))
                .findFirst()
                .orElseThrow();
        target = table.as("target");
        primaryKey = PRIMARY_KEYS.getOrDefault(name, List.of());
        rows = outer.over(target);
    }

    static Write of(Scope scope, Choices c) {
        Writes first = new Writes(scope, c.at("table"));
        if (!c.percent(20)) {
            String sql = c.percent(18)
                    ? first.merge(c.at("merge"))
                    : first.plain(c.at("write")) + first.returning(c.at("returning"));
            return new Write(sql, List.of(first.table.sql()));
        }
        String with = "WITH changed AS (" + first.plain(c.at("write")) + " RETURNING target.*) ";
        Scope after = scope.with(first.table.withSql("changed"));
        Writes second = new Writes(after, c.at("other"));
        if (c.percent(35)) {
            return first.twice(with, after, c.at("again"));
        }
        if (c.percent(50) && !second.table.equals(first.table)) {
            return new Write(with + second.plain(c.at("main")), List.of(first.table.sql(), second.table.sql()));
        }
        return new Write(with + Select.of(List.of(), after, c.at("main")).sql(), List.of(first.table.sql()));
    }

    /** The count makes PostgreSQL finish the first write before it begins the second, so that it is known which changes a row. */
    private Write twice(String with, Scope after, Choices c) {
        Scope again = after.over(target);
        String write = c.percent(35) ? "DELETE FROM " + target.sql() : update(again, c.at("set"));
        return new Write(
                with + write + " WHERE (SELECT count(*) FROM changed) >= 0 AND ("
                        + Conditions.of(again, c.at("where"), 1) + ")" + returning(c.at("returning")),
                List.of(table.sql()));
    }

    private String plain(Choices c) {
        return c.either(
                () -> "DELETE FROM " + target.sql() + where(c.at("where")),
                () -> "DELETE FROM " + target.sql() + " USING " + joined(c.at("using")),
                () -> update(rows, c.at("set")) + where(c.at("where")),
                () -> update(qualified(), c.at("set")) + " FROM " + joined(c.at("from")),
                () -> updateFromOneRow(c.at("lookup")),
                () -> insert(c.at("insert")),
                () -> insert(c.at("insert")));
    }

    private String where(Choices c) {
        return c.percent(90) ? " WHERE " + Conditions.of(rows, c.at("condition"), 2) : "";
    }

    /** Any of several rows may match, so nothing that is assigned or returned may depend on them. */
    private String joined(Choices c) {
        Relation from = Joins.from(outer, c.at("from"));
        Scope both = outer.over(Joins.both("", target, from));
        return from.sql() + " WHERE "
                + Conditions.link(target.columns(), target.keys(), from.columns(), from.keys(), c.at("link"))
                + (c.percent(50) ? " AND " + Conditions.of(both, c.at("extra"), 1) : "");
    }

    private String update(Scope scope, Choices c) {
        return "UPDATE " + target.sql() + " SET " + assignments(scope, primaryKey.isEmpty(), c);
    }

    private String updateFromOneRow(Choices c) {
        Relation source = unique(List.of(key()), c.at("source"));
        return update(outer.over(Joins.both("", target, source)), c.at("set")) + " FROM " + source.sql() + " WHERE "
                + match(List.of(key()));
    }

    /** PostgreSQL checks a unique key row by row, so changing one could fail in one order and not in another. */
    private String assignments(Scope scope, boolean mayChangeKey, Choices c) {
        List<Term> columns = new ArrayList<>(someColumns(c.at("columns")));
        if (c.percent(40) && mayChangeKey) {
            columns.add(key());
        }
        Function<Term, String> value =
                column -> fitted(column, Expressions.of(column.type(), scope, c.at(column.name())));
        // A row that takes its key from such a subquery is updated where it is, and then carried.
        return columns.stream()
                .map(column -> column.equals(key()) && c.at("carried").percent(50)
                        ? "(" + column.name() + ") = (SELECT " + value.apply(column) + ")"
                        : column.name() + " = " + value.apply(column))
                .collect(joining(", "));
    }

    private String insert(Choices c) {
        List<Term> columns = inserted(c.at("columns"));
        String head = "INSERT INTO " + table.sql() + " AS target (" + names(columns) + ") ";
        if (primaryKey.isEmpty()) {
            return head + (c.percent(20) ? values(columns, c.at("values")) : select(columns, c.at("select")));
        }
        Relation source = unique(required(), c.at("source"));
        String rowsToAdd = "SELECT " + newRow(columns, source, c.at("row")) + " FROM " + source.sql() + " WHERE true";
        String conflict = " ON CONFLICT (" + String.join(", ", primaryKey) + ") DO ";
        if (!c.percent(65)) {
            return head + rowsToAdd + (c.percent(10) ? "" : conflict + "NOTHING");
        }
        Scope both = outer.over(Joins.both("", target, table.as("excluded")));
        return head + rowsToAdd + conflict + "UPDATE SET " + assignments(both, false, c.at("set"))
                + (c.percent(40) ? " WHERE " + Conditions.of(both, c.at("where"), 1) : "");
    }

    private String values(List<Term> columns, Choices c) {
        List<String> list = new ArrayList<>();
        for (int row = c.below(4); row >= 0; row--) {
            Choices ofRow = c.at("row" + row);
            list.add(columns.stream()
                    .map(column -> fitted(column, Expressions.of(column.type(), outer, ofRow.at(column.name()))))
                    .collect(joining(", ", "(", ")")));
        }
        return "VALUES " + String.join(", ", list);
    }

    private String select(List<Term> columns, Choices c) {
        String query =
                Queries.of(columns.stream().map(Term::type).toList(), outer, c).sql();
        return "SELECT "
                + columns.stream().map(column -> fitted(column, column.name())).collect(joining(", ")) + " FROM ("
                + query + ") source (" + names(columns) + ")";
    }

    private String merge(Choices c) {
        Relation source = unique(required(), c.at("source"));
        Scope both = outer.over(Joins.both("", target, source));
        List<Term> columns = inserted(c.at("columns"));
        String update = " WHEN MATCHED THEN UPDATE SET " + assignments(both, primaryKey.isEmpty(), c.at("set"));
        String insert = " WHEN NOT MATCHED"
                + (c.at("if").percent(30) ? " AND " + Conditions.of(outer.over(source), c.at("unmatched"), 1) : "")
                + " THEN INSERT (" + names(columns) + ") VALUES (" + newRow(columns, source, c.at("row")) + ")";
        // Compared as text, the key names no shard.
        String on =
                c.at("on").percent(50) ? match(required()) : match(required()).replaceAll("(\\w+\\.\\w+)", "$1::text");
        return "MERGE INTO " + target.sql() + " USING " + source.sql() + " ON " + on
                + (c.percent(40) ? " WHEN MATCHED AND " + Conditions.of(both, c.at("when"), 1) + " THEN DELETE" : "")
                + c.oneOf(update, insert, update + insert, update + insert);
    }

    /** A subquery with one row for each value of these columns, and one more column. */
    private Relation unique(List<Term> keys, Choices c) {
        List<Term> columns = concat(keys, List.of(new Term("extra", Type.INTEGER, "extra")));
        String query =
                Queries.of(columns.stream().map(Term::type).toList(), outer, c).sql();
        String fittedKeys = keys.stream().map(key -> fitted(key, key.name())).collect(joining(", "));
        String places = keys.size() == 1 ? "1" : "1, 2";
        Relation source = Relation.derived(
                        "(SELECT " + (c.percent(50) ? fittedKeys : names(keys)) + ", max(extra) FROM (" + query
                                + ") q (" + names(columns) + ") WHERE (" + names(keys) + ") IS NOT NULL GROUP BY "
                                + places + ")",
                        columns)
                .as("source");
        return source.withSql(source.sql() + " (" + names(columns) + ")");
    }

    private static String match(List<Term> keys) {
        return keys.stream()
                .map(key -> "target." + key.name() + " = source." + key.name())
                .collect(joining(" AND "));
    }

    private String newRow(List<Term> columns, Relation source, Choices c) {
        return columns.stream()
                .map(column -> required().contains(column)
                        ? "source." + column.name()
                        : fitted(column, Expressions.of(column.type(), outer.over(source), c.at(column.name()))))
                .collect(joining(", "));
    }

    private String returning(Choices c) {
        if (!c.percent(50)) {
            return "";
        }
        Scope scope = qualified();
        Type type = Expressions.someType(scope, c.at("type"));
        return " RETURNING " + (c.percent(60) ? Expressions.of(type, scope, c.at("value")) : "target.*");
    }

    /** The target's columns, each listed twice. That makes their bare names ambiguous, as they are beside FROM's. */
    private Scope qualified() {
        List<Term> rivals = target.columns().stream()
                .map(column -> new Term("(" + column.sql() + ")", column.type(), column.name()))
                .toList();
        return outer.over(new Relation("", concat(target.columns(), rivals), target.keys(), target.identity()));
    }

    private Term key() {
        return table.keys().getFirst();
    }

    /** The columns that a new row can't do without. */
    private List<Term> required() {
        return table.columns().stream()
                .filter(column -> column.equals(key()) || primaryKey.contains(column.name()))
                .toList();
    }

    /** A token's size is of a NOT NULL domain. */
    private List<Term> inserted(Choices c) {
        List<Term> size = table.columns().stream()
                .filter(column -> column.name().equals("size"))
                .toList();
        return concat(concat(required(), size), someColumns(c)).stream()
                .distinct()
                .toList();
    }

    private List<Term> someColumns(Choices c) {
        List<Term> others = table.columns().stream()
                .filter(column -> !required().contains(column))
                .toList();
        return List.of(c.among(others), c.among(others)).stream().distinct().toList();
    }

    /** A value that the column takes. Drover has no shard for a null key, which plain PostgreSQL would store. */
    private String fitted(Term column, String value) {
        if (column.name().equals("size")) {
            return "greatest(" + value + ", 1)";
        }
        return required().contains(column)
                ? "coalesce(" + value + ", '" + column.type().constants.getFirst() + "')"
                : value;
    }

    private static String names(List<Term> columns) {
        return columns.stream().map(Term::name).collect(joining(", "));
    }
}
