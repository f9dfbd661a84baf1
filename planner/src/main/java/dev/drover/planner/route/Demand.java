package dev.drover.planner.route;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works downwards to the tables. Each place is given what holds for the rows that matter there, and a table's rows
 * that can't satisfy it may be left out without changing the statement's result.
 */
final class Demand {
    private final Deduction deduction;
    private final Resolution resolution;
    private final Findings findings;
    private final Effort effort;
    private final Set<Part.Cte> visitedWhole = Collections.newSetFromMap(new IdentityHashMap<>());

    /** What the walk learns, through views too. A CTE is visited once for each use, so a place can have several. */
    static final class Findings {
        final Map<Range, List<KeyFilter>> needed = new HashMap<>();
        final Map<Range, List<KeyFilter>> neededBuckets = new HashMap<>();
        final IdentityHashMap<Dml, Write> writes = new IdentityHashMap<>();
        final IdentityHashMap<Expr.Call, List<CallSite>> calls = new IdentityHashMap<>();
    }

    /**
     * What a write stores.
     *
     * @param stored the keys of the rows that it inserts, or may give another slot
     * @param buckets the values in those rows' split column
     */
    record Write(KeyFilter stored, KeyFilter buckets, boolean changesKey, boolean conflictsAcrossKeys) {}

    record CallSite(Conditions conditions, Facts row) {}

    Demand(Deduction deduction, Findings findings, Effort effort) {
        this.deduction = deduction;
        this.findings = findings;
        this.effort = effort;
        resolution = deduction.resolution();
    }

    void visit(@Nullable Node node, Facts row) {
        switch (node) {
            case null -> {}
            case Query query -> query(query, row, Map.of());
            case Dml dml -> dml(dml, row);
            case FromItem item -> item(item, row);
            case Expr.Call call -> {
                noteCall(call, row);
                visitAll(call.children(), row);
            }
            default -> visitAll(node.children(), row);
        }
    }

    private void noteCall(Expr.Call call, Facts row) {
        findings.calls.computeIfAbsent(call, c -> new ArrayList<>()).add(new CallSite(deduction.conditions(), row));
    }

    private void visitAll(List<? extends Node> nodes, Facts row) {
        effort.spend(nodes.size());
        for (Node node : nodes) {
            visit(node, row);
        }
    }

    /** @param wanted for some output columns, the keys that they must be among for a row to matter */
    void query(Query query, Facts outer, Map<Integer, KeyFilter> wanted) {
        effort.enter();
        effort.spend(outer.size());
        writingCtes(query.with());
        boolean cut = query.limit().isPresent() || query.offset().isPresent();
        Map<Integer, KeyFilter> passed = cut ? Map.of() : wanted;
        Facts row = outer;
        switch (query.body()) {
            case Query.Select select -> {
                row = Facts.all(List.of(outer, deduction.row(select), asInputs(query, passed)));
                if (select.groupBy().isPresent() && !Deduction.hasGroupingSets(select)) {
                    // Outside an aggregate a column is the same all through its group.
                    row = row.and(deduction.conditions().ifTrue(select.having().item()));
                }
                visitAll(select.from().items(), row);
                condition(select.where().item(), row);
                visitAll(select.groupBy().items(), row);
                List<Node> results = new ArrayList<>(select.distinct().items());
                results.addAll(select.targets().items());
                results.addAll(select.having().items());
                results.addAll(select.windows().items());
                Facts input = row;
                if (mayGroupNoRows(query, select, results)) {
                    // WHERE says nothing of a group that no row has passed it into.
                    row = outer;
                }
                for (Node result : results) {
                    overGroups(result, row, input);
                }
            }
            case Query.Table table -> item(table.table(), outer.and(asInputs(query, passed)));
            case Query.Values values -> visit(values, outer);
            case Query.SetOperation operation -> operation.operands().forEach(operand -> query(operand, outer, passed));
        }
        visitAll(query.orderBy().items(), row);
        visitAll(query.limit().items(), outer);
        visitAll(query.offset().items(), outer);
        effort.leave();
    }

    private boolean mayGroupNoRows(Query query, Query.Select select, List<Node> results) {
        if (select.groupBy().isPresent()) {
            return Deduction.hasGroupingSets(select);
        }
        List<Node> aggregates = new ArrayList<>();
        Stream.concat(results.stream(), query.orderBy().items().stream())
                .forEach(part -> part.walk(node -> {
                    if (isAggregate(node)) {
                        aggregates.add(node);
                    }
                    return !(node instanceof Query);
                }));
        return select.having().isPresent() || !aggregates.isEmpty();
    }

    private boolean isAggregate(Node node) {
        return node instanceof Expr.Call call && resolution.names().isAggregate(call);
    }

    /** An aggregate's arguments are worked out for input rows, and the rest for groups. */
    private void overGroups(Node node, Facts group, Facts input) {
        if (group == input || isAggregate(node)) {
            visit(node, input);
        } else if (node instanceof Query) {
            visit(node, group);
        } else {
            if (node instanceof Expr.Call call) {
                noteCall(call, group);
            }
            node.children().forEach(child -> overGroups(child, group, input));
        }
    }

    /** A demand on an output applies to the input only if rows with other values can't affect those that matter. */
    private Facts asInputs(Query query, Map<Integer, KeyFilter> wanted) {
        List<Facts> facts = new ArrayList<>();
        wanted.forEach((index, keys) -> {
            Binding column =
                    deduction.column(resolution.outputs(query).columns().get(index));
            if (column != null
                    && (!(query.body() instanceof Query.Select select) || keepsApart(query, select, column))) {
                facts.add(Facts.in(column, keys));
            }
        });
        return Facts.all(facts);
    }

    private boolean keepsApart(Query query, Query.Select select, Binding column) {
        List<Expr> distinctOn = select.distinct().items();
        if (Deduction.hasGroupingSets(select) || (!distinctOn.isEmpty() && !includes(query, distinctOn, column))) {
            return false;
        }
        // A window that extends another has that one's partitions, and is checked there.
        List<Part.Window> windows = new ArrayList<>();
        Stream.concat(select.children().stream(), query.orderBy().items().stream())
                .forEach(part -> part.walk(node -> {
                    if (node instanceof Part.Window window && window.base() == null) {
                        windows.add(window);
                    }
                    return !(node instanceof Query);
                }));
        return windows.stream().allMatch(window -> includes(query, window.partitionBy(), column));
    }

    private boolean includes(Query query, List<Expr> keys, Binding column) {
        List<Outputs.Output> outputs = resolution.outputs(query).columns();
        return keys.stream().anyMatch(key -> {
            int place = key instanceof Expr.Ordinal ordinal ? ordinal.position() - 1 : -1;
            if (key instanceof Expr.Column name && resolution.binding(name) instanceof Binding.OutputColumn output) {
                place = output.index();
            }
            return column.equals(
                    place >= 0 && place < outputs.size()
                            ? deduction.column(outputs.get(place))
                            : deduction.conditions().column(key));
        });
    }

    /** In a condition that must be true, only those rows of {@code IN (query)} matter that can equal the left side. */
    private void condition(@Nullable Expr condition, Facts row) {
        for (Expr conjunct : condition == null ? List.<Expr>of() : condition.conjuncts()) {
            Conditions.Membership membership = deduction.conditions().membership(conjunct);
            if (membership == null) {
                visit(conjunct, row);
                continue;
            }
            visit(conjunct.children().getFirst(), row);
            query(membership.query(), row, wanted(membership.columns(), row));
        }
    }

    private static Map<Integer, KeyFilter> wanted(List<@Nullable Binding> columns, Facts row) {
        Map<Integer, KeyFilter> wanted = new LinkedHashMap<>();
        for (int i = 0; i < columns.size(); i++) {
            Binding column = columns.get(i);
            if (column != null && row.isNotNull(column) && !(row.keys(column) instanceof KeyFilter.All)) {
                wanted.put(i, row.keys(column));
            }
        }
        return wanted;
    }

    private void item(FromItem item, Facts above) {
        effort.spend(above.size());
        Facts row = above.and(deduction.row(item));
        if (item instanceof FromItem.Join join) {
            Facts pair = row.and(deduction.pair(join));
            FromItem.Join.Kind kind = join.kind();
            item(join.left(), kind == FromItem.Join.Kind.RIGHT ? pair : row);
            item(join.right(), kind == FromItem.Join.Kind.LEFT ? pair : row);
            condition(join.on(), pair);
            return;
        }
        Range range = resolution.range(item);
        switch (range.origin()) {
            case Range.Subquery subquery -> query(subquery.query(), above, wanted(range, row));
            case Range.View view ->
                new Demand(deduction.inside(range, view), findings, effort)
                        .query((Query) view.definition().statement(), Facts.NONE, wanted(range, row));
            case Range.Cte cte -> cte(cte, wanted(range, row), above);
            case Range.Stored stored when stored.relation().isDistributed() -> need(range, stored.relation(), row);
            default -> {}
        }
        if (!(item instanceof FromItem.Subquery)) {
            visitAll(item.children(), item instanceof FromItem.Table ? Facts.NONE : above);
        }
    }

    private Map<Integer, KeyFilter> wanted(Range range, Facts row) {
        List<@Nullable Binding> columns = new ArrayList<>();
        for (Deduction.ColumnFacts column : deduction.columns(range)) {
            columns.add(column.type() == null ? null : new Binding.Field(range, columns.size()));
        }
        return wanted(columns, row);
    }

    private void cte(Range.Cte use, Map<Integer, KeyFilter> wanted, Facts outer) {
        Part.Cte cte = use.definition();
        if (use.recursive() || !(cte.statement() instanceof Query query)) {
            return;
        }
        if (isDivisible(cte)) {
            query(query, outer, wanted);
        } else if (visitedWhole.add(cte)) {
            query(query, Facts.NONE, Map.of());
        }
    }

    /** PostgreSQL computes a CTE whole if it is recursive, locks rows or calls a volatile function. */
    private boolean isDivisible(Part.Cte cte) {
        List<Node> nodes = cte.findAll(Node.class);
        effort.spend(nodes.size());
        return nodes.stream().noneMatch(node -> switch (node) {
            case Part.Locking locking -> true;
            case FromItem.Table table -> resolution.range(table).origin() instanceof Range.Cte use && use.recursive();
            case Expr.Call call ->
                resolution.names().routines(call).stream().anyMatch(r -> r.volatility() == Routine.Volatility.VOLATILE);
            default -> false;
        });
    }

    /** These run whether or not anything reads them. */
    private void writingCtes(Part.@Nullable With with) {
        for (Part.Cte cte : with == null ? List.<Part.Cte>of() : with.ctes()) {
            if (cte.statement() instanceof Dml dml) {
                dml(dml, Facts.NONE);
            }
        }
    }

    private void dml(Dml dml, Facts outer) {
        writingCtes(dml.with());
        WrittenKeys written = new WrittenKeys(deduction, dml);
        Write write = write(dml, written, outer);
        findings.writes.put(dml, write);
        Facts row = outer.and(written.row());
        switch (dml) {
            case Dml.Insert insert -> {
                row = insertedRow(insert, write);
                item(insert.table(), row);
                visitAll(insert.columns().items(), Facts.NONE);
                visit(insert.source(), Facts.NONE);
                visit(insert.onConflict(), row);
            }
            case Dml.Update update -> {
                item(update.table(), row);
                visitAll(update.from().items(), row);
                condition(update.where().item(), row);
                visitAll(update.assignments(), row);
            }
            case Dml.Delete delete -> {
                item(delete.table(), row);
                visitAll(delete.using().items(), row);
                condition(delete.where().item(), row);
            }
            case Dml.Merge merge -> {
                item(merge.table(), acts(merge, Part.MergeWhen.Match.NOT_MATCHED_BY_SOURCE) ? Facts.NONE : row);
                item(merge.source(), acts(merge, Part.MergeWhen.Match.NOT_MATCHED_BY_TARGET) ? Facts.NONE : row);
                condition(merge.on(), row);
                for (Part.MergeWhen when : merge.whens()) {
                    visit(when, when.match() == Part.MergeWhen.Match.MATCHED ? row : deduction.row(merge.source()));
                }
                row = Facts.NONE;
            }
        }
        // RETURNING sees the new row, of which only an unchanged key is known.
        visitAll(dml.returning().targets().items(), dml instanceof Dml.Delete ? row : returnedRow(dml, write, row));
    }

    private static Write write(Dml dml, WrittenKeys keys, Facts outer) {
        WrittenKeys buckets = keys.buckets();
        if (buckets == null) {
            return new Write(keys.stored(outer), KeyFilter.NONE, keys.changesKey(), keys.conflictsAcrossKeys());
        }
        return new Write(
                buckets.changesKey() ? KeyFilter.union(List.of(keys.stored(outer), keys.found())) : keys.stored(outer),
                dml instanceof Dml.Insert ? buckets.stored(outer) : KeyFilter.ALL,
                keys.changesKey() || buckets.changesKey(),
                keys.conflictsAcrossKeys());
    }

    private Facts insertedRow(Dml.Insert insert, Write write) {
        Binding key = key(insert);
        if (key == null || write.conflictsAcrossKeys()) {
            return Facts.NONE;
        }
        Range named = resolution.range(insert.table());
        return Objects.requireNonNull(WriteTarget.of(named)).splitPlaces().stream()
                .map(place -> Facts.in(new Binding.Field(named, place), write.buckets()))
                .reduce(Facts.in(key, write.stored()), Facts::and);
    }

    private Facts returnedRow(Dml dml, Write write, Facts row) {
        Binding key = key(dml);
        return key == null || write.changesKey() ? Facts.NONE : Facts.in(key, row.keys(key));
    }

    private @Nullable Binding key(Dml dml) {
        Range named = resolution.range(dml.table());
        WriteTarget target = WriteTarget.of(named);
        return target == null || target.keyPlaces().isEmpty()
                ? null
                : new Binding.Field(named, target.keyPlaces().getFirst());
    }

    private static boolean acts(Dml.Merge merge, Part.MergeWhen.Match match) {
        return merge.whens().stream().anyMatch(when -> when.match() == match);
    }

    private void need(Range table, Relation relation, Facts row) {
        if (relation.splitIndex() >= 0) {
            KeyFilter buckets = row.keys(new Binding.Field(table, relation.splitIndex()));
            findings.neededBuckets
                    .computeIfAbsent(table, range -> new ArrayList<>())
                    .add(buckets);
        }
        KeyFilter keys = row.keys(new Binding.Field(table, relation.keyIndex()));
        findings.needed.computeIfAbsent(table, range -> new ArrayList<>()).add(keys);
    }
}
