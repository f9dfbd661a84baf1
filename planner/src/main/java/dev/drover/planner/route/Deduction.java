package dev.drover.planner.route;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Works upwards from the tables: what holds for every row of each FROM item and query, whatever the data. */
final class Deduction {
    private static final Set<String> BYTEWISE_COLLATIONS = Set.of("pg_catalog.C", "pg_catalog.POSIX");

    private final Inputs inputs;
    private final Resolution resolution;
    private final @Nullable Keyspace scope;
    private final Effort effort;
    private final Conditions conditions;
    private final Map<Range, Deduction> views = new HashMap<>();
    private final IdentityHashMap<Node, Facts> rows = new IdentityHashMap<>();
    private final IdentityHashMap<Query, List<ColumnFacts>> outputs = new IdentityHashMap<>();
    private final IdentityHashMap<Part.Cte, List<ColumnFacts>> ctes = new IdentityHashMap<>();

    /**
     * What holds for one output column.
     *
     * @param self the input column that it is, if no grouping set can null it
     * @param equalTo the columns, inside the query or outside, that it equals unless it is null
     */
    record ColumnFacts(
            @Nullable KeyType type,
            KeyFilter keys,
            boolean notNull,
            @Nullable Binding self,
            Set<Binding> equalTo) {
        static final ColumnFacts NOTHING = of(null, KeyFilter.ALL);

        static ColumnFacts of(@Nullable KeyType type, KeyFilter keys) {
            return new ColumnFacts(type, keys, false, null, Set.of());
        }
    }

    /** @param scope the keyspace whose tables hold only the scope's key */
    Deduction(Inputs inputs, @Nullable Keyspace scope, Effort effort) {
        this.inputs = inputs;
        this.scope = scope;
        this.effort = effort;
        resolution = inputs.resolution();
        conditions = new Conditions(inputs, this);
    }

    Resolution resolution() {
        return resolution;
    }

    Conditions conditions() {
        return conditions;
    }

    Deduction inside(Range range, Range.View view) {
        return views.computeIfAbsent(range, r -> new Deduction(Inputs.ofDefinition(view.definition()), scope, effort));
    }

    /** The family of a column whose equality is that of keys; otherwise null. */
    @Nullable
    KeyType typeOf(Binding column) {
        if (column instanceof Binding.Merged merged) {
            KeyType type = typeOf(merged.left());
            return type == typeOf(merged.right()) ? type : null;
        }
        if (!(column instanceof Binding.Field field)) {
            return null;
        }
        if (field.range().origin() instanceof Range.Stored stored) {
            return typeOf(stored.relation(), field.index());
        }
        List<ColumnFacts> columns = columns(field.range());
        return field.index() < columns.size() ? columns.get(field.index()).type() : null;
    }

    private static @Nullable KeyType typeOf(Relation relation, int index) {
        if (index == relation.keyIndex()) {
            return relation.keyspace().keyType();
        }
        // Another collation may find unlike texts equal.
        Column column = relation.columns().get(index);
        return column.collationSql() == null || isBytewise(column) ? KeyType.ofOid(column.typeOid()) : null;
    }

    static boolean isBytewise(Column column) {
        String collation = column.collationSql();
        return collation != null && BYTEWISE_COLLATIONS.contains(collation.replace("\"", ""));
    }

    /** What holds for the rows that pass FROM and WHERE. */
    Facts row(Query.Select select) {
        return remembered(
                select, () -> row(select.from().items(), select.where().item()));
    }

    Facts row(List<FromItem> from, @Nullable Expr where) {
        return Facts.all(from.stream().map(this::row).toList()).and(conditions.ifTrue(where));
    }

    Facts row(FromItem item) {
        return remembered(item, () -> item instanceof FromItem.Join join ? joined(join) : leaf(resolution.range(item)));
    }

    /** What holds for a pair of rows that the join matches. */
    Facts pair(FromItem.Join join) {
        List<Facts> facts = new ArrayList<>(List.of(row(join.left()), row(join.right()), conditions.ifTrue(join.on())));
        resolution.mergedColumns(join).forEach(merged -> facts.add(conditions.equal(merged.left(), merged.right())));
        return Facts.all(facts);
    }

    private Facts joined(FromItem.Join join) {
        Facts facts = switch (join.kind()) {
            case INNER, CROSS -> pair(join);
            case LEFT -> row(join.left()).and(pair(join).afterNulling(c -> isInside(c, join.right())));
            case RIGHT -> row(join.right()).and(pair(join).afterNulling(c -> isInside(c, join.left())));
            case FULL -> row(join.left()).and(row(join.right())).afterNulling(c -> isInside(c, join));
        };
        for (Binding.Merged merged : resolution.mergedColumns(join)) {
            if (conditions.equal(merged.left(), merged.right()).size() > 0) {
                Binding kept = join.kind() == FromItem.Join.Kind.RIGHT ? merged.right() : merged.left();
                facts = Facts.all(List.of(
                        facts,
                        Facts.follows(merged.left(), merged),
                        Facts.follows(merged.right(), merged),
                        join.kind() == FromItem.Join.Kind.FULL ? Facts.NONE : Facts.follows(merged, kept)));
            }
        }
        return facts;
    }

    private Facts leaf(Range range) {
        if (range.origin() instanceof Range.Stored stored && stored.relation().isDistributed()) {
            Keyspace keyspace = stored.relation().keyspace();
            KeyFilter keys = keyspace.equals(scope) ? KeyFilter.scopeKey(keyspace.keyType()) : KeyFilter.ALL;
            return Facts.in(new Binding.Field(range, stored.relation().keyIndex()), keys);
        }
        List<ColumnFacts> columns = columns(range);
        Node definition = range.origin() instanceof Range.Cte cte ? cte.definition() : range.item();
        Map<Binding, Binding> exposed = new HashMap<>();
        for (int i = 0; i < columns.size(); i++) {
            if (columns.get(i).self() != null) {
                exposed.put(columns.get(i).self(), new Binding.Field(range, i));
            }
        }
        List<Facts> facts = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            ColumnFacts column = columns.get(i);
            Binding field = new Binding.Field(range, i);
            facts.add(column.notNull() ? Facts.in(field, column.keys()) : Facts.among(field, column.keys()));
            for (Binding equal : column.equalTo()) {
                Binding sibling = exposed.get(equal);
                if (sibling != null) {
                    facts.add(Facts.follows(field, sibling));
                } else if (!(range.origin() instanceof Range.View) && !isInside(equal, definition)) {
                    facts.add(Facts.follows(field, equal));
                }
            }
        }
        return Facts.all(facts);
    }

    /** Empty, or short, where nothing is known. */
    List<ColumnFacts> columns(Range range) {
        return switch (range.origin()) {
            case Range.Subquery subquery -> outputs(subquery.query());
            case Range.View view ->
                inside(range, view).outputs((Query) view.definition().statement());
            case Range.Cte cte -> cte(cte.definition());
            default -> range.item() instanceof FromItem.Functions functions ? unnested(functions) : List.of();
        };
    }

    private List<ColumnFacts> unnested(FromItem.Functions functions) {
        List<ColumnFacts> columns = new ArrayList<>();
        if (functions.calls().getFirst() instanceof Expr.Call call && isUnnest(call)) {
            for (Expr array : call.args()) {
                ColumnFacts elements = elements(array);
                if (elements.type() == null) {
                    // Its elements may be rows, which would shift the later columns.
                    break;
                }
                columns.add(elements);
            }
        }
        return columns;
    }

    private boolean isUnnest(Expr.Call call) {
        return call.name().name().equals("unnest")
                && resolution.names().routines(call).stream().allMatch(routine -> routine.code() == null);
    }

    private ColumnFacts elements(Expr array) {
        KeyType type = inputs.elementTypeOf(array);
        KeyFilter keys = type == null ? KeyFilter.ALL : inputs.elements(array, type);
        return keys instanceof KeyFilter.All ? ColumnFacts.NOTHING : ColumnFacts.of(type, keys);
    }

    private List<ColumnFacts> cte(Part.Cte cte) {
        List<ColumnFacts> known = ctes.get(cte);
        if (known == null) {
            ctes.put(cte, List.of());
            known = cte.statement() instanceof Query query ? cteOutputs(cte, query) : returned((Dml) cte.statement());
            ctes.put(cte, known);
        }
        return known;
    }

    private List<ColumnFacts> cteOutputs(Part.Cte cte, Query query) {
        List<Range> selves = resolution.ranges().stream()
                .filter(range -> range.origin() instanceof Range.Cte use && use.recursive())
                .filter(range ->
                        ((Range.Cte) range.origin()).definition().span().equals(cte.span()))
                .toList();
        if (selves.isEmpty()) {
            return outputs(query);
        }
        if (!(query.body() instanceof Query.SetOperation union)
                || union.operands().size() != 2) {
            return List.of();
        }
        // By induction: a column that each step copies from the step before stays among the first step's keys.
        List<ColumnFacts> first = outputs(union.operands().getFirst());
        ctes.put(
                cte,
                first.stream().map(c -> ColumnFacts.of(c.type(), KeyFilter.ALL)).toList());
        List<ColumnFacts> step = outputs(union.operands().getLast());
        rows.clear();
        outputs.clear();
        List<ColumnFacts> columns = new ArrayList<>();
        for (int i = 0; i < first.size() && first.size() == step.size(); i++) {
            ColumnFacts start = first.get(i);
            boolean copied = step.get(i).equalTo().contains(new Binding.Field(selves.getFirst(), i));
            columns.add(copied ? ColumnFacts.of(start.type(), start.keys()) : either(List.of(start, step.get(i))));
        }
        return columns;
    }

    /** A write returns its target's key, if the target is a table whose triggers leave the key alone. */
    private List<ColumnFacts> returned(Dml dml) {
        Range target = resolution.range(dml.table());
        Outputs returned = resolution.outputs(dml);
        if (!(target.origin() instanceof Range.Stored stored)
                || !stored.relation().isDistributed()
                || !returned.complete()) {
            return List.of();
        }
        Binding key = new Binding.Field(target, stored.relation().keyIndex());
        WrittenKeys written = new WrittenKeys(this, dml);
        KeyFilter keys = KeyFilter.union(List.of(written.stored(Facts.NONE), written.found()));
        return returned.columns().stream()
                .map(output -> output.binding().equals(key) ? ColumnFacts.of(typeOf(key), keys) : ColumnFacts.NOTHING)
                .toList();
    }

    List<ColumnFacts> outputs(Query query) {
        List<ColumnFacts> known = outputs.get(query);
        if (known == null) {
            effort.enter();
            List<Outputs.Output> columns = resolution.outputs(query).columns();
            known = resolution.outputs(query).complete()
                    ? IntStream.range(0, columns.size())
                            .mapToObj(i -> output(query, i, null))
                            .toList()
                    : List.of();
            effort.leave();
            outputs.put(query, known);
        }
        return known;
    }

    /** @param expected the type that a literal or parameter without one is read as */
    ColumnFacts output(Query query, int index, @Nullable KeyType expected) {
        effort.spend(1);
        Outputs.Output output = resolution.outputs(query).columns().get(index);
        return switch (query.body()) {
            case Query.Select select -> output(query, output, row(select), hasGroupingSets(select), expected);
            case Query.Table table -> output(query, output, row(table.table()), false, expected);
            case Query.Values values ->
                either(values.rows().stream()
                        .map(row -> index < row.values().size()
                                ? value(row.values().get(index), expected)
                                : ColumnFacts.NOTHING)
                        .toList());
            case Query.SetOperation operation ->
                either(operation.operands().stream()
                        .map(this::outputs)
                        .map(columns -> index < columns.size() ? columns.get(index) : ColumnFacts.NOTHING)
                        .toList());
        };
    }

    private ColumnFacts output(
            Query query, Outputs.Output output, Facts row, boolean nullable, @Nullable KeyType expected) {
        Binding column = column(output);
        if (column == null) {
            return output.value() == null ? ColumnFacts.NOTHING : value(output.value(), expected);
        }
        if (!isInside(column, query)) {
            return new ColumnFacts(typeOf(column), KeyFilter.ALL, false, null, Set.of(column));
        }
        return new ColumnFacts(
                typeOf(column),
                row.keys(column),
                !nullable && row.isNotNull(column),
                nullable ? null : column,
                row.equalTo(column));
    }

    /** The key-typed input column that an output is. */
    @Nullable
    Binding column(Outputs.Output output) {
        if (output.value() != null) {
            return conditions.column(output.value());
        }
        return typeOf(output.binding()) == null ? null : output.binding();
    }

    private ColumnFacts value(Expr expr, @Nullable KeyType expected) {
        if (expr instanceof Expr.Call call && isUnnest(call) && call.args().size() == 1) {
            return elements(call.args().getFirst());
        }
        KeyType type = expected != null ? expected : inputs.typeOf(expr);
        KeyFilter keys = type == null ? KeyFilter.ALL : conditions.keys(expr, type, Facts.NONE);
        // Under a cast that isn't understood there may be a collation that makes unlike texts equal.
        return keys instanceof KeyFilter.All && (expected != null || type == KeyType.TEXT)
                ? ColumnFacts.NOTHING
                : ColumnFacts.of(type, keys);
    }

    /** A column whose values come from any of these. */
    private static ColumnFacts either(List<ColumnFacts> sources) {
        ColumnFacts first = sources.getFirst();
        if (first.type() == null || sources.stream().anyMatch(source -> source.type() != first.type())) {
            return ColumnFacts.NOTHING;
        }
        Set<Binding> equalTo = new LinkedHashSet<>(first.equalTo());
        sources.forEach(source -> equalTo.retainAll(source.equalTo()));
        KeyFilter keys = KeyFilter.union(sources.stream().map(ColumnFacts::keys).toList());
        return new ColumnFacts(first.type(), keys, sources.stream().allMatch(ColumnFacts::notNull), null, equalTo);
    }

    static boolean hasGroupingSets(Query.Select select) {
        return select.groupBy().items().stream().anyMatch(Expr.GroupingSet.class::isInstance);
    }

    /** Whether the column belongs to a FROM item within this node of the same statement. */
    static boolean isInside(Binding column, Node node) {
        return switch (column) {
            case Binding.Field field ->
                node.span().contains(field.range().item().span());
            case Binding.Merged merged -> isInside(merged.left(), node) && isInside(merged.right(), node);
            default -> false;
        };
    }

    private Facts remembered(Node node, Supplier<Facts> deduce) {
        Facts known = rows.get(node);
        if (known == null) {
            known = deduce.get();
            effort.spend(known.size());
            rows.put(node, known);
        }
        return known;
    }
}
