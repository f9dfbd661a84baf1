package dev.drover.planner.route;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Family;
import dev.drover.planner.schema.GlobalIndex;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Trigger;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A statement that needs the rows of one shard key alone: that of the row with some value in a global index. Run on any
 * other shard it returns no row and changes nothing, so a shard that does return or change one has given the answer.
 *
 * @param find asks a shard for the index's entry
 * @param value the index's value, if the router can work out the entry's slot from it
 * @param needsEntry whether the statement is sure to find nothing if the index has no such entry
 * @param newKey the key that an UPDATE assigns. As ORMs set the key to what it is, only that key's shard is worth a try
 */
public record Lookup(
        Keyspace keyspace,
        GlobalIndex index,
        Template find,
        KeyFilter.@Nullable Value value,
        boolean needsEntry,
        KeyFilter.@Nullable Value newKey) {

    public static Optional<Lookup> of(Analysis analysis) {
        Resolution resolution = analysis.resolution();
        if (!analysis.context().schema().hasGlobalIndexes() || !isRepeatable(analysis)) {
            return Optional.empty();
        }
        return switch (resolution.statement()) {
            case Query query
            when query.body() instanceof Query.Select select && !mayGroupNoRows(resolution, query, select) ->
                among(analysis, select.from().items().stream(), select.where().item());
            case Dml.Update update
            when !analysis.pruning().changesKey(update) ->
                among(
                        analysis,
                        Stream.concat(Stream.of(update.table()), update.from().items().stream()),
                        update.where().item());
            case Dml.Update update -> toOneKey(analysis, update);
            case Dml.Delete delete ->
                among(
                        analysis,
                        Stream.concat(Stream.of(delete.table()), delete.using().items().stream()),
                        delete.where().item());
            default -> Optional.empty();
        };
    }

    private static Optional<Lookup> toOneKey(Analysis analysis, Dml.Update update) {
        Range table = analysis.resolution().range(update.table());
        Relation relation = Objects.requireNonNull(table.relation());
        Expr where = update.where().item();
        Inputs inputs = Inputs.ofClient(analysis.resolution(), analysis.context());
        return update.assignments().stream()
                .filter(set -> !set.multiple()
                        && set.columns()
                                .getFirst()
                                .name()
                                .equals(relation.keyColumn().name()))
                .findFirst()
                .flatMap(set -> where != null
                                && inputs.key(set.value(), relation.keyspace().keyType()) instanceof KeyFilter.Value key
                                && !relation.keyspace().split()
                                && needsOnly(
                                        key::equals,
                                        Facts.in(new Binding.Field(table, relation.keyIndex()), key),
                                        analysis,
                                        relation)
                        ? on(analysis, table, where).map(found -> found.assigning(key))
                        : Optional.empty());
    }

    private Lookup assigning(KeyFilter.Value key) {
        return new Lookup(keyspace, index, find, value, needsEntry, key);
    }

    /** Whether nothing shows that it has first run on a shard where it found no row. */
    private static boolean isRepeatable(Analysis analysis) {
        Resolution resolution = analysis.resolution();
        Effects effects = analysis.conduct().effects();
        return effects.settings().isEmpty()
                && !(resolution.statement() instanceof Dml dml
                        && maySkipRow(analysis, resolution.range(dml.table()).relation()))
                && Set.of(Effects.Kind.ADVANCES_SEQUENCE).containsAll(effects.kinds())
                && resolution.statement().findAll(Dml.class).size() == (resolution.statement() instanceof Dml ? 1 : 0)
                && resolution.withViews().stream()
                        .flatMap(each -> each.statement().findAll(Expr.Call.class).stream()
                                .flatMap(call -> each.names().routines(call).stream()))
                        .noneMatch(f -> f.code() != null && f.volatility() == Routine.Volatility.VOLATILE);
    }

    /** A BEFORE trigger can write, and then keep the row from being changed and counted. One that writes nothing is safe. */
    private static boolean maySkipRow(Analysis analysis, @Nullable Relation target) {
        if (target == null
                || !target.isDistributed()
                || !target.behavior().rules().isEmpty()) {
            return true;
        }
        CodeSurvey code = new CodeSurvey(analysis.context());
        return target.behavior().triggers().stream()
                        .filter(trigger -> trigger.timing() == Trigger.Timing.BEFORE)
                        .flatMap(trigger -> code.schema().routines(trigger.function()).stream())
                        .anyMatch(
                                function -> code.routine(function, null, target).has(Conduct.Trait.WRITES))
                || code.schema().children(target).stream().anyMatch(child -> maySkipRow(analysis, child));
    }

    private static boolean mayGroupNoRows(Resolution resolution, Query query, Query.Select select) {
        if (select.groupBy().isPresent()) {
            return Deduction.hasGroupingSets(select);
        }
        // An aggregate in a subquery belongs to this query if all its columns do.
        return select.having().isPresent()
                || query.findAll(Expr.Call.class).stream()
                        .filter(resolution.names()::isAggregate)
                        .anyMatch(call -> !isInSubquery(resolution, query, call));
    }

    private static boolean isInSubquery(Resolution resolution, Query outer, Expr.Call call) {
        List<Expr.Column> columns = call.findAll(Expr.Column.class);
        return outer.findAll(Query.class).stream()
                .filter(inner ->
                        !inner.span().equals(outer.span()) && inner.span().contains(call.span()))
                .anyMatch(inner -> columns.isEmpty()
                        || columns.stream().anyMatch(name -> Deduction.isInside(resolution.binding(name), inner)));
    }

    private static Optional<Lookup> among(Analysis analysis, Stream<FromItem> from, @Nullable Expr where) {
        if (where == null) {
            return Optional.empty();
        }
        return from.flatMap(Lookup::leaves)
                .map(analysis.resolution()::range)
                .filter(range -> range.origin() instanceof Range.Stored stored
                        && stored.relation().isDistributed())
                .flatMap(table -> on(analysis, table, where).filter(found -> needsOneKey(analysis, table)).stream())
                .findFirst();
    }

    private static Stream<FromItem> leaves(FromItem item) {
        return item instanceof FromItem.Join join
                ? Stream.concat(leaves(join.left()), leaves(join.right()))
                : Stream.of(item);
    }

    private static Optional<Lookup> on(Analysis analysis, Range table, Expr where) {
        Relation relation = Objects.requireNonNull(table.relation());
        Inputs inputs = Inputs.ofClient(analysis.resolution(), analysis.context());
        IndexMatch match = new IndexMatch(analysis.context(), inputs, table, where);
        for (GlobalIndex index : relation.constraints().globalIndexes()) {
            List<Expr> values = index.ready() ? match.values(index) : null;
            if (values != null) {
                return Optional.of(of(inputs, relation, index, values, true));
            }
        }
        for (Column column : relation.columns()) {
            GlobalIndex index = indexOfParent(analysis, relation, column);
            Expr value =
                    index == null ? null : match.value(column, index.parts().getFirst());
            if (index != null && value != null) {
                // Under a deferred foreign key, a child can come before its parent.
                return Optional.of(of(inputs, relation, index, List.of(value), false));
            }
        }
        return Optional.empty();
    }

    private static @Nullable GlobalIndex indexOfParent(Analysis analysis, Relation child, Column column) {
        Family family = Family.of(analysis.context().schema(), child, column);
        Relation parent = family == null ? null : analysis.context().schema().relation(family.table());
        if (family == null || parent == null) {
            return null;
        }
        return parent.constraints().globalIndexes().stream()
                .filter(index -> index.ready()
                        && index.inputs().equals(List.of(family.id()))
                        && index.parts().size() == 1
                        && index.parts().getFirst().plain()
                        && index.parts().getFirst().keyType() == family.type())
                .findFirst()
                .orElse(null);
    }

    private static Lookup of(Inputs inputs, Relation table, GlobalIndex index, List<Expr> values, boolean needsEntry) {
        Template.Builder find = Template.builder(inputs.resolution().source())
                .text("SELECT * FROM drover_index.find_" + index.id() + "(");
        for (int i = 0; i < values.size(); i++) {
            find.text(i == 0 ? "" : ", ").copy(values.get(i).span());
        }
        KeyType type = index.parts().getFirst().keyType();
        KeyFilter.Value value = values.size() == 1
                        && type != null
                        && !index.nullsEqual()
                        && inputs.key(values.getFirst(), type) instanceof KeyFilter.Value known
                ? known
                : null;
        return new Lookup(table.keyspace(), index, find.text(")").build(), value, needsEntry, null);
    }

    /** Whether the whole statement, with the code that it sets off, is confined to a key once the table is. */
    private static boolean needsOneKey(Analysis analysis, Range table) {
        Relation relation = Objects.requireNonNull(table.relation());
        return needsOnly(TableSurvey::isRowKey, CodeSurvey.oneRow(table, relation), analysis, relation);
    }

    private static boolean needsOnly(Predicate<KeyFilter> key, Facts assumed, Analysis analysis, Relation relation) {
        Inputs inputs = Inputs.ofClient(analysis.resolution(), analysis.context());
        Pruning pruning = Pruning.of(inputs, null, assumed);
        Conduct conduct = new Conduct();
        new Survey(new CodeSurvey(analysis.context()), new Survey.Place(true, null, Set.of()), pruning, conduct)
                .statement(inputs);
        Footprint footprint = conduct.footprint();
        return !footprint.needsHome()
                && footprint.parts().stream()
                        .allMatch(part -> part.keyspace().equals(relation.keyspace())
                                && part.keys().isWithin(key)
                                && part.keys().isBeside(relation, TableSurvey::isRowBucket));
    }

    /** The slot of {@link #newKey}, or a negative number if there is none or only a shard can tell. */
    public int newSlot(ShardMap map, Arguments arguments) {
        Key key = newKey == null ? Key.UNSURE : KeyValues.key(newKey, arguments);
        return key.isValue() ? map.mapping(keyspace).slot(key) : -1;
    }

    /** The slot of the entry, or a negative number if only a shard can tell. */
    public int entrySlot(Arguments arguments) {
        if (value == null) {
            return -1;
        }
        if (index.blockWidth() == 0) {
            Key key = KeyValues.key(value, arguments);
            return key.isValue() ? Slots.ofInteger(key.hash()) : -1;
        }
        List<String> ids = KeyValues.keys(value, arguments);
        if (ids == null || ids.isEmpty()) {
            return -1;
        }
        long first = index.blockBase() + 1;
        return Slots.ofInteger((Math.max(Long.parseLong(ids.getFirst()), first) - first) / index.blockWidth());
    }
}
