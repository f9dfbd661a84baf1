package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A MERGE's source as the columns of one subquery, which can travel with more beside them, and the way back to its own names. */
final class CarriedSource {
    static final String ALIAS = "drover_source";

    private final Resolution resolution;
    private final Dml.Merge merge;
    private final List<String> packed = new ArrayList<>();
    private final List<String> aliases = new ArrayList<>();
    private final StringBuilder unpacking = new StringBuilder();

    CarriedSource(Resolution resolution, Dml.Merge merge) {
        this.resolution = resolution;
        this.merge = merge;
        List<Node> readers = Sharing.partsOf(merge).stream()
                .filter(part -> !merge.source().span().contains(part.span()))
                .toList();
        Contents contents = new Contents(resolution);
        List<Binding> bindings = readers.stream()
                .flatMap(part -> contents.bindings(part).stream())
                .toList();
        leaves(merge.source()).forEach(item -> add(resolution.range(item), bindings));
        boolean namesJoinedColumn = readers.stream()
                .flatMap(part -> part.findAll(Expr.Column.class).stream())
                .map(resolution::binding)
                .anyMatch(this::isJoinedInSource);
        if (namesJoinedColumn
                || resolution.outputs(merge).columns().stream().anyMatch(each -> isJoinedInSource(each.binding()))) {
            throw unnamed();
        }
    }

    static boolean isIn(Dml.Merge merge) {
        FromItem first = merge.source();
        while (first instanceof FromItem.Join join) {
            first = join.left();
        }
        return first.alias() != null && first.alias().name().equals(ALIAS);
    }

    private boolean isJoinedInSource(Binding binding) {
        return merge.source().findAll(FromItem.Join.class).stream()
                .anyMatch(join -> resolution.mergedColumns(join).contains(binding));
    }

    private static Stream<FromItem> leaves(FromItem item) {
        if (!(item instanceof FromItem.Join join)) {
            return Stream.of(item);
        }
        if (join.alias() != null || join.usingAlias() != null) {
            throw unnamed();
        }
        return Stream.concat(leaves(join.left()), leaves(join.right()));
    }

    private void add(Range range, List<Binding> bindings) {
        boolean all = bindings.contains(Binding.UNKNOWN) || bindings.contains(new Binding.WholeRow(range));
        List<String> names = range.columns();
        List<String> restored = new ArrayList<>();
        if (!range.isComplete() && (all || !resolution.outputs(merge).complete())) {
            throw unnamed();
        }
        for (int i = 0; i < names.size(); i++) {
            String name = names.get(i);
            if (all || bindings.contains(new Binding.Field(range, i))) {
                if (names.indexOf(name) != names.lastIndexOf(name)) {
                    throw unnamed();
                }
                restored.add(carry(range, name) + " AS " + Quote.identifier(name));
            }
        }
        if (new Contents(resolution).isUsedAsValue(range)) {
            restored.add(carry(range, names.getFirst()) + " AS " + Quote.identifier(range.name()));
        }
        aliases.add(range.name().isEmpty() ? "drover_range" + aliases.size() : Quote.identifier(range.name()));
        // Merged into the join, a missing source row would show as a row of nulls, not as null.
        String fence = all && Pinning.actsOnUnmatched(merge) ? " OFFSET 0" : "";
        unpacking.append(
                " CROSS JOIN LATERAL (SELECT " + String.join(", ", restored) + fence + ") AS " + aliases.getLast());
    }

    /** Gives the column's name after the journey. */
    private String carry(Range range, String column) {
        String carried = "drover_column" + packed.size();
        packed.add((range.name().isEmpty() ? Quote.identifier(column) : Quote.qualified(range.name(), column)) + " AS "
                + carried);
        return ALIAS + "." + carried;
    }

    /** The columns for a select list over the source itself, each after a comma. */
    String columns() {
        return packed.stream().map(column -> ", " + column).collect(Collectors.joining());
    }

    /** What follows a subquery of such rows, to make of it a FROM item with the source's names. */
    String unpacked() {
        return " AS " + ALIAS + unpacking;
    }

    /** A bare star in RETURNING would show what travels with the source. */
    List<Template.Edit> stars() {
        String columns = Stream.concat(
                        aliases.stream(),
                        Stream.of(Quote.identifier(merge.table().visibleName())))
                .map(alias -> alias + ".*")
                .collect(Collectors.joining(", "));
        return merge.returning().targets().items().stream()
                .filter(target -> target.value() instanceof Expr.Star
                        && resolution.source().text(target.span()).equals("*"))
                .map(target -> new Template.Edit(target.span(), columns))
                .toList();
    }

    private static SqlError unnamed() {
        return SqlError.refusal(
                "send the source of this MERGE to several shards",
                "It can't tell the source's columns apart by their tables and names.",
                "Make the source one subquery that lists its columns, each with a name of its own.");
    }
}
