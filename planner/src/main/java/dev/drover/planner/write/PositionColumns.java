package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.TableSet;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Columns of text after a cursor's own, by which the rows that it has locked are found again: the placing values of the
 * first, and then the place of each. They are all on one shard, or the query would have been refused.
 *
 * @param tables the distributed ones that it locks
 * @param unplaced the reference tables that it locks, whose rows have another place in each copy
 * @param query the cursor's, with those columns
 */
public record PositionColumns(List<Relation> tables, TableSet unplaced, Template query) {
    /** Only for a query that locks the rows of tables by name, and not through a view or a subquery. */
    public static Optional<PositionColumns> of(Resolution resolution) {
        if (!(resolution.statement() instanceof Query query && query.body() instanceof Query.Select select)) {
            return Optional.empty();
        }
        List<FromItem> items = select.from().items().stream()
                .flatMap(PositionColumns::leaves)
                .filter(item -> item instanceof FromItem.Join || locks(query, resolution.range(item)))
                .toList();
        if (items.isEmpty() || !items.stream().allMatch(FromItem.Table.class::isInstance)) {
            return Optional.empty();
        }
        List<Range> all = items.stream().map(resolution::range).toList();
        List<Range> locked = all.stream().filter(Contents::isDistributed).toList();
        if (locked.isEmpty() || !all.stream().allMatch(range -> range.origin() instanceof Range.Stored)) {
            return Optional.empty();
        }
        TableSet unplaced = all.stream()
                .filter(range -> !locked.contains(range))
                .map(range -> TableSet.of(range, resolution.names().schema()))
                .reduce(TableSet.NONE, TableSet::union);
        Range first = locked.getFirst();
        Relation table = Alignment.table(first);
        List<String> values = new ArrayList<>();
        for (Column column : table.placingColumns()) {
            String name = first.columns().get(table.columnIndex(column.name()));
            values.add("drover.exact_text(" + Quote.qualified(first.name(), name) + ")");
        }
        locked.forEach(range -> values.add(WrittenRows.byPlace(range, null).noted()));
        String more = (select.targets().items().isEmpty() ? "" : ", ") + String.join(", ", values);
        Template.Edit edit = new Template.Edit(Span.at(select.targets().span().end()), more);
        return Optional.of(new PositionColumns(
                locked.stream().map(Alignment::table).toList(),
                unplaced,
                WritePlanner.edited(resolution.source(), List.of(edit)).template()));
    }

    /** A join with an alias hides its tables. */
    private static Stream<FromItem> leaves(FromItem item) {
        return item instanceof FromItem.Join join && join.alias() == null
                ? Stream.of(join.left(), join.right()).flatMap(PositionColumns::leaves)
                : Stream.of(item);
    }

    private static boolean locks(Query query, Range range) {
        return !(range.origin() instanceof Range.Cte || range.origin() instanceof Range.Computed)
                && query.locking().items().stream()
                        .anyMatch(lock -> lock.of().isEmpty()
                                || lock.of().stream().anyMatch(of -> of.name().equals(range.name())));
    }

    public int count() {
        return placeColumn(tables.size());
    }

    /** Which of the columns has the place of this one of the tables' rows. */
    public int placeColumn(int table) {
        return tables.getFirst().placingColumns().size() + table;
    }

    /** Whether the role may read the columns. */
    public String rightsSql() {
        return tables.stream().map(table -> Rights.onWhole(table, "SELECT")).collect(Collectors.joining(" AND "));
    }

    /** Which of the tables a write with WHERE CURRENT OF means. If none, any will do for PostgreSQL to say so. */
    public int writtenBy(Resolution write, String cursor) {
        Schema schema = write.names().schema();
        Range target = write.statement().findAll(Dml.class).stream()
                .filter(dml -> !dml.findAll(Expr.CurrentOf.class).isEmpty())
                .map(dml -> write.range(dml.table()))
                .toList()
                .getLast();
        List<Integer> meant = IntStream.range(0, tables.size())
                .filter(i -> TableSet.of(tables.get(i), schema).meets(TableSet.of(target, schema)))
                .boxed()
                .toList();
        if (meant.size() > 1) {
            throw SqlError.of(
                    SqlState.INVALID_CURSOR_STATE,
                    "cursor \"" + cursor + "\" has multiple FOR UPDATE/SHARE references to table \""
                            + Alignment.table(target).name().name() + "\"");
        }
        if (unplaced.meets(TableSet.of(target, schema))) {
            throw SqlError.refusal(
                    "write a reference table with WHERE CURRENT OF a cursor over several shards",
                    "The cursor stands on a copy of the row.",
                    "Name the row by its primary key.");
        }
        return meant.isEmpty() ? 0 : meant.getFirst();
    }

    /** A query that needs just the shard of the row with these values in the columns. */
    public String locating(IntFunction<@Nullable String> values) {
        Relation table = tables.getFirst();
        List<String> conditions = new ArrayList<>();
        for (Column column : table.placingColumns()) {
            String value = values.apply(conditions.size());
            conditions.add(
                    Quote.identifier(column.name()) + (value == null ? " IS NULL" : " = " + Quote.literal(value)));
        }
        return "SELECT FROM " + table.name().sql() + " WHERE " + String.join(" AND ", conditions) + " FOR KEY SHARE";
    }

    /** Whether a write with WHERE CURRENT OF reads tables besides its target that not every shard has. */
    public static boolean readsOtherRows(Resolution resolution) {
        return resolution.statement().findAll(FromItem.Table.class).stream()
                        .filter(item -> !(resolution.range(item).origin() instanceof Range.Cte))
                        .filter(item -> new Contents(resolution)
                                .hasRange(item, range -> WritePlanner.isForeign(range, Set.of())))
                        .count()
                > 1;
    }
}
