package dev.drover.planner.write;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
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
import org.jspecify.annotations.Nullable;

/**
 * Columns of text after a cursor's own, by which WHERE CURRENT OF finds the row again: its placing values, and then its place.
 *
 * @param query the cursor's, with those columns
 */
public record PositionColumns(Relation table, Template query) {
    /** Only for a query that locks the rows of one distributed table. */
    public static Optional<PositionColumns> of(Resolution resolution) {
        if (!(resolution.statement() instanceof Query query
                && query.locking().isPresent()
                && query.body() instanceof Query.Select select
                && select.from().items().size() == 1
                && select.from().item() instanceof FromItem.Table item
                && Contents.isDistributed(resolution.range(item)))) {
            return Optional.empty();
        }
        Range range = resolution.range(item);
        Relation table = Alignment.table(range);
        List<String> values = new ArrayList<>();
        for (Column column : table.placingColumns()) {
            String name = range.columns().get(table.columnIndex(column.name()));
            values.add("drover.exact_text(" + Quote.qualified(range.name(), name) + ")");
        }
        values.add(WrittenRows.byPlace(range, null).noted());
        String more = (select.targets().items().isEmpty() ? "" : ", ") + String.join(", ", values);
        Template.Edit edit = new Template.Edit(Span.at(select.targets().span().end()), more);
        return Optional.of(new PositionColumns(
                table, WritePlanner.edited(resolution.source(), List.of(edit)).template()));
    }

    public int count() {
        return table.placingColumns().size() + 1;
    }

    /** A query that needs just the shard of the row with these values in the columns. */
    public String locating(IntFunction<@Nullable String> values) {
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
