package dev.drover.planner.resolve;

import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Utility;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Walks one statement, keeping track of what each place can see, and fills in its {@link Resolution}. */
final class Resolver {
    private final Resolution resolution;
    private final ViewExpansion views;
    private final Set<Part.Cte> openCtes = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Set<Part.Cte> startedCtes = Collections.newSetFromMap(new IdentityHashMap<>());
    /** Where each CTE of a WITH RECURSIVE is defined, as an earlier one may need its columns. */
    private final IdentityHashMap<Part.Cte, Namespace> recursiveCtes = new IdentityHashMap<>();

    Resolver(Resolution resolution, ViewExpansion views) {
        this.resolution = resolution;
        this.views = views;
    }

    Resolution resolve() {
        visit(resolution.statement(), null);
        return resolution;
    }

    private void visit(@Nullable Node node, @Nullable Namespace names) {
        Namespace here = names != null ? names : Namespace.inside(null);
        switch (node) {
            case null -> {}
            case Query query -> query(query, names);
            case Dml dml -> dml(dml, names);
            case Expr.Column column -> resolution.references.put(column, here.find(column));
            case Expr.Star star -> resolution.outputs.put(star, here.expand(star));
            case FromItem.Table table -> table(table, here, false);
            case Utility.Copy copy
            when copy.table() != null ->
                visit(copy.where().item(), here.with(List.of(Namespace.Entry.of(table(copy.table(), here, false)))));
            default -> visitAll(node.children(), here);
        }
    }

    private void visitAll(List<? extends Node> nodes, Namespace names) {
        for (Node node : nodes) {
            visit(node, names);
        }
    }

    private Namespace with(Part.@Nullable With with, @Nullable Namespace outer) {
        Namespace names = Namespace.inside(outer);
        if (with == null) {
            return names;
        }
        for (Part.Cte cte : with.ctes()) {
            if (!with.recursive()) {
                cte(cte, names);
            }
            names = names.withCte(cte);
        }
        if (with.recursive()) {
            for (Part.Cte cte : with.ctes()) {
                recursiveCtes.put(cte, names);
            }
            for (Part.Cte cte : with.ctes()) {
                cte(cte, names);
            }
        }
        return names;
    }

    private void cte(Part.Cte cte, Namespace names) {
        if (startedCtes.add(cte)) {
            openCtes.add(cte);
            visit(cte.statement(), names);
            openCtes.remove(cte);
        }
    }

    private void query(Query query, @Nullable Namespace outer) {
        Namespace level = with(query.with(), outer);
        Namespace names = level;
        Outputs outputs;
        switch (query.body()) {
            case Query.Select select -> {
                names = from(select.from().items(), level);
                outputs = targets(select.targets().items(), names);
                visitAll(select.where().items(), names);
                for (Expr key : select.groupBy().items()) {
                    groupKey(key, names, outputs);
                }
                visitAll(select.having().items(), names);
                visitAll(select.windows().items(), names);
                for (Expr key : select.distinct().items()) {
                    sortKey(key, names, outputs);
                }
            }
            case Query.Table table -> {
                names = from(List.of(table.table()), level);
                outputs = names.entries().getFirst().columns();
            }
            case Query.Values values -> {
                visitAll(values.rows(), level);
                List<Expr> first = values.rows().getFirst().values();
                outputs = new Outputs(
                        IntStream.rangeClosed(1, first.size())
                                .mapToObj(i -> new Outputs.Output("column" + i, null, Binding.UNKNOWN))
                                .toList(),
                        values.rows().stream()
                                .flatMap(row -> row.values().stream())
                                .noneMatch(Resolver::expands));
                names = level.with(List.of(new Namespace.Entry(null, outputs, true)));
            }
            case Query.SetOperation operation -> {
                query(operation.operands().getFirst(), level);
                outputs = resolution.outputs(operation.operands().getFirst()).namesOnly();
                // A recursive reference in a later operand needs the columns already.
                resolution.outputs.put(query, outputs);
                visitAll(operation.operands().subList(1, operation.operands().size()), level);
            }
        }
        resolution.outputs.put(query, outputs);
        for (Part.SortKey key : query.orderBy().items()) {
            sortKey(key.value(), names, outputs);
        }
        visitAll(query.limit().items(), level);
        visitAll(query.offset().items(), level);
    }

    private static boolean expands(Expr value) {
        return value instanceof Expr.Star || (value instanceof Expr.Field field && field.name() == null);
    }

    private Outputs targets(List<Part.Target> targets, Namespace names) {
        List<Outputs.Output> columns = new ArrayList<>();
        boolean complete = true;
        for (Part.Target target : targets) {
            Expr value = target.value();
            visit(value, names);
            if (expands(value)) {
                Outputs expansion = value instanceof Expr.Star star ? resolution.expansion(star) : Outputs.UNKNOWN;
                columns.addAll(expansion.columns());
                complete &= expansion.complete();
            } else {
                Binding binding = value instanceof Expr.Column column ? resolution.binding(column) : Binding.UNKNOWN;
                columns.add(new Outputs.Output(target.name(), value, binding));
            }
        }
        return new Outputs(List.copyOf(columns), complete);
    }

    /** In ORDER BY and DISTINCT ON, an output column's name wins over an input column's. */
    private void sortKey(Expr key, Namespace names, Outputs outputs) {
        if (key instanceof Expr.Column column && column.qualifier().isEmpty()) {
            int index = outputs.names().indexOf(column.name());
            if (index >= 0) {
                resolution.references.put(column, new Binding.OutputColumn(index));
                return;
            }
        }
        visit(key, names);
    }

    private void groupKey(Expr key, Namespace names, Outputs outputs) {
        if (key instanceof Expr.GroupingSet || (key instanceof Expr.Row row && !row.explicit())) {
            key.children().forEach(child -> groupKey((Expr) child, names, outputs));
        } else if (key instanceof Expr.Column column && names.findHere(column.name()) instanceof Binding.NotFound) {
            sortKey(key, names, outputs);
        } else {
            visit(key, names);
        }
    }

    private void dml(Dml dml, @Nullable Namespace outer) {
        Namespace level = with(dml.with(), outer);
        Range target = table(dml.table(), level, false);
        Namespace own = level.with(List.of(Namespace.Entry.of(target)));
        Namespace names = own;
        switch (dml) {
            case Dml.Insert insert -> {
                visitAll(insert.columns().items(), level);
                visit(insert.source(), level);
                visit(insert.onConflict(), withRow(own, "excluded", target));
            }
            case Dml.Update update -> {
                names = from(update.from().items(), own);
                visitAll(update.assignments(), names);
                visitAll(update.where().items(), names);
            }
            case Dml.Delete delete -> {
                names = from(delete.using().items(), own);
                visitAll(delete.where().items(), names);
            }
            case Dml.Merge merge -> {
                Namespace source = from(List.of(merge.source()), level);
                names = source.with(own.entries());
                visit(merge.on(), names);
                for (Part.MergeWhen when : merge.whens()) {
                    visit(
                            when,
                            switch (when.match()) {
                                case MATCHED -> names;
                                case NOT_MATCHED_BY_SOURCE -> own;
                                case NOT_MATCHED_BY_TARGET -> source;
                            });
                }
            }
        }
        Dml.Returning returning = dml.returning();
        if (returning.targets().isPresent()) {
            names = withRow(withRow(names, returning.oldName(), target), returning.newName(), target);
        }
        resolution.outputs.put(dml, targets(returning.targets().items(), names));
    }

    private static Namespace withRow(Namespace names, String name, Range target) {
        Range row = new Range(target.item(), name, new Range.TargetRow(target), target.columns(), target.isComplete());
        return names.with(List.of(Namespace.Entry.of(row).qualifiedOnly()));
    }

    private Namespace from(List<FromItem> items, Namespace level) {
        Namespace names = level;
        for (FromItem item : items) {
            names = names.with(item(item, names));
        }
        return names;
    }

    /** @return the item's entries; the last one has all of its columns */
    private List<Namespace.Entry> item(FromItem item, Namespace lateral) {
        Range range;
        switch (item) {
            case FromItem.Join join -> {
                return join(join, lateral);
            }
            case FromItem.Table table -> range = table(table, lateral, true);
            case FromItem.Subquery subquery -> {
                query(subquery.query(), subquery.lateral() ? lateral : lateral.withoutEntries());
                Outputs outputs = resolution.outputs(subquery.query());
                range = add(item, "", new Range.Subquery(subquery.query()), outputs.names(), outputs.complete());
            }
            case FromItem.Functions functions -> {
                visitAll(functions.calls(), lateral);
                FunctionColumns columns = new FunctionColumns(resolution, functions);
                String name = functions.calls().getFirst().columnName();
                range = add(item, name, new Range.Computed(columns.isScalar()), columns.names(), columns.isComplete());
            }
            case FromItem.TableFunction function -> {
                visitAll(function.args(), lateral);
                range = add(item, function.keyword(), new Range.Computed(false), function.columns(), true);
            }
        }
        return List.of(Namespace.Entry.of(range));
    }

    private Range table(FromItem.Table table, Namespace names, boolean mayBeCte) {
        visitAll(table.children(), names.withoutEntries());
        String name = table.name().name();
        Part.Cte cte = mayBeCte && table.name().schema() == null ? names.cte(name) : null;
        if (cte != null) {
            cte(cte, recursiveCtes.getOrDefault(cte, names));
            Outputs outputs = resolution.outputs(cte.statement());
            List<String> columns = renamed(outputs.names(), cte.columns());
            columns.addAll(cte.addedColumns());
            return add(table, name, new Range.Cte(cte, openCtes.contains(cte)), columns, outputs.complete());
        }
        Relation relation = resolution.names().relation(table.name());
        Range.Origin origin = relation == null ? null : origin(relation);
        if (relation == null || origin == null) {
            return add(table, name, new Range.Unlisted(resolution.names().isTemporary(table.name())), List.of(), false);
        }
        return add(
                table,
                name,
                origin,
                relation.columns().stream().map(Column::name).toList(),
                true);
    }

    private Range.@Nullable Origin origin(Relation relation) {
        Relation.View view = relation.view();
        if (relation.kind() != Relation.Kind.VIEW || view == null || isSystem(relation)) {
            return new Range.Stored(relation);
        }
        Resolution definition = views.expand(relation, view);
        return definition == null ? null : new Range.View(relation, definition);
    }

    /** The system's views describe the server that runs them, whatever they are defined by. */
    private static boolean isSystem(Relation relation) {
        return Set.of(Schema.PG_CATALOG, "information_schema", "drover")
                .contains(relation.name().schema());
    }

    private List<Namespace.Entry> join(FromItem.Join join, Namespace lateral) {
        List<Namespace.Entry> left = item(join.left(), lateral);
        List<Namespace.Entry> right = item(join.right(), lateral.with(left));
        Namespace both = lateral.withoutEntries().with(left).with(right);
        visit(join.on(), both);
        Outputs columns = joinedColumns(join, left.getLast(), right.getLast());
        if (join.alias() != null) {
            Range range = add(join, "", new Range.Joined(), columns.names(), columns.complete());
            boolean placed = columns.complete() || join.alias().columns().isEmpty();
            List<Outputs.Output> aliased = IntStream.range(0, range.columns().size())
                    .mapToObj(i -> new Outputs.Output(
                            range.columns().get(i),
                            null,
                            placed && i < columns.columns().size()
                                    ? columns.columns().get(i).binding()
                                    : Binding.UNKNOWN))
                    .toList();
            return List.of(new Namespace.Entry(range, new Outputs(aliased, columns.complete()), true));
        }
        List<Namespace.Entry> entries = new ArrayList<>();
        both.entries().stream().filter(entry -> entry.range() != null).forEach(e -> entries.add(e.qualifiedOnly()));
        if (join.usingAlias() != null) {
            Range range = new Range(join, join.usingAlias(), new Range.Joined(), join.using(), true);
            Outputs merged =
                    new Outputs(columns.columns().subList(0, join.using().size()), true);
            entries.add(new Namespace.Entry(range, merged, false));
        }
        entries.add(new Namespace.Entry(null, columns, true));
        return entries;
    }

    private Outputs joinedColumns(FromItem.Join join, Namespace.Entry left, Namespace.Entry right) {
        boolean complete = left.columns().complete() && right.columns().complete();
        if (join.natural() && !complete) {
            return Outputs.UNKNOWN;
        }
        List<String> shared = join.natural()
                ? left.columns().names().stream()
                        .filter(right.columns().names()::contains)
                        .toList()
                : join.using();
        List<Binding.Merged> merged = shared.stream()
                .map(name -> new Binding.Merged(
                        join.kind(),
                        name,
                        Namespace.findIn(List.of(left), name),
                        Namespace.findIn(List.of(right), name)))
                .toList();
        resolution.merged.put(join, merged);
        Stream<Outputs.Output> rest = Stream.of(left, right)
                .flatMap(side -> side.columns().columns().stream())
                .filter(column -> !shared.contains(column.name()));
        return new Outputs(
                Stream.concat(merged.stream().map(m -> new Outputs.Output(m.name(), null, m)), rest)
                        .toList(),
                complete);
    }

    private Range add(FromItem item, String name, Range.Origin origin, List<String> columns, boolean complete) {
        FromItem.Alias alias = item.alias();
        Range range = alias == null
                ? new Range(item, name, origin, columns, complete)
                : new Range(item, alias.name(), origin, aliased(columns, alias, complete), complete);
        resolution.rangesByItem.put(item, range);
        resolution.ranges.add(range);
        return range;
    }

    /** More aliases than columns is PostgreSQL's error to raise. */
    private static List<String> aliased(List<String> columns, FromItem.Alias alias, boolean complete) {
        List<String> names = renamed(columns, alias.columns());
        return complete ? names.subList(0, columns.size()) : names;
    }

    private static List<String> renamed(List<String> columns, List<String> aliases) {
        List<String> names = new ArrayList<>(aliases);
        names.addAll(columns.subList(Math.min(aliases.size(), columns.size()), columns.size()));
        return names;
    }
}
