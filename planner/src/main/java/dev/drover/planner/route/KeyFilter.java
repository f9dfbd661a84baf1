package dev.drover.planner.route;

import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.schema.Relation;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A set of keys, as a function of a statement's arguments. It may hold more keys than matter, but never fewer. */
@SuppressWarnings("ClassInitializationDeadlock") // only this interface makes an All or a Union, so it starts first
public sealed interface KeyFilter {
    KeyFilter ALL = new All();
    KeyFilter NONE = new Union(List.of(), 1);

    /** Past this many parts a filter costs more to evaluate than it can save. */
    int MAX_WEIGHT = 1_000_000;

    record All() implements KeyFilter {}

    /** One key, or with {@link Form#ARRAY} an array of them. */
    record Value(Operand operand, Form form, KeyReader reader) implements KeyFilter {}

    enum Form {
        PLAIN,
        NEGATED,
        ARRAY
    }

    /** The keys from one value to another. A null leaves its side open. */
    record Between(@Nullable Value low, @Nullable Value high, boolean includesHigh) implements KeyFilter {}

    /**
     * Of a split key's rows, only those with certain values in their split column. It stands above all other filters but
     * unions.
     *
     * @param buckets {@link #NONE} for the rows of tables that have no such column
     */
    record Narrowed(KeyFilter keys, KeyFilter buckets, int weight) implements KeyFilter {}

    /** One key that has only a name: a function's parameter, or the key of the row that a trigger fired for. */
    record Symbol(String name, KeyType type) implements KeyFilter {}

    record Union(List<KeyFilter> parts, int weight) implements KeyFilter {}

    record Intersection(List<KeyFilter> parts, int weight) implements KeyFilter {}

    static Value scopeKey(KeyType type) {
        return new Value(new Operand.ScopeKey(), Form.PLAIN, KeyReader.comparing(type));
    }

    static KeyFilter narrowed(KeyFilter keys, KeyFilter buckets) {
        return keys instanceof All || buckets instanceof All ? keys : new Narrowed(keys, buckets, keys.weight());
    }

    static KeyFilter union(List<KeyFilter> filters) {
        List<KeyFilter> parts = distinct(filters.stream()
                .flatMap(filter -> filter instanceof Union union ? union.parts().stream() : Stream.of(filter)));
        long weight = weigh(parts);
        if (weight > MAX_WEIGHT || parts.stream().anyMatch(All.class::isInstance)) {
            return ALL;
        }
        return parts.size() == 1 ? parts.getFirst() : new Union(parts, (int) weight);
    }

    static KeyFilter intersection(List<KeyFilter> filters) {
        List<KeyFilter> parts = distinct(filters.stream()
                .flatMap(filter -> filter instanceof Intersection both ? both.parts().stream() : Stream.of(filter))
                .filter(filter -> !(filter instanceof All)));
        long weight = weigh(parts);
        if (weight > MAX_WEIGHT || parts.isEmpty()) {
            return ALL;
        }
        return parts.size() == 1 ? parts.getFirst() : new Intersection(parts, (int) weight);
    }

    private static List<KeyFilter> distinct(Stream<KeyFilter> filters) {
        Set<KeyFilter> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        return filters.filter(seen::add).toList();
    }

    private static long weigh(List<KeyFilter> parts) {
        return 1 + parts.stream().mapToLong(KeyFilter::weight).sum();
    }

    /** The number of its parts, counted all the way down. */
    default int weight() {
        return 1;
    }

    /** A copy with each part that is no union or intersection replaced. */
    default KeyFilter replace(Function<KeyFilter, KeyFilter> leaves) {
        return switch (this) {
            case Union union ->
                union(union.parts().stream().map(part -> part.replace(leaves)).toList());
            case Intersection both ->
                intersection(
                        both.parts().stream().map(part -> part.replace(leaves)).toList());
            case Narrowed rows ->
                narrowed(rows.keys().replace(leaves), rows.buckets().replace(leaves));
            default -> leaves.apply(this);
        };
    }

    /** Whether every key lies in some part, other than a union or intersection, that passes the test. */
    default boolean isWithin(Predicate<KeyFilter> leaves) {
        return switch (this) {
            case Union union -> union.parts().stream().allMatch(part -> part.isWithin(leaves));
            case Intersection both -> both.parts().stream().anyMatch(part -> part.isWithin(leaves));
            case Narrowed rows -> rows.keys().isWithin(leaves);
            default -> leaves.test(this);
        };
    }

    /** In a keyspace that splits keys: whether it names only rows whose {@link Narrowed#buckets} pass the test. */
    default boolean isNarrowed(Predicate<KeyFilter> buckets) {
        return this instanceof Union union
                ? union.parts().stream().allMatch(part -> part.isNarrowed(buckets))
                : this instanceof Narrowed rows && buckets.test(rows.buckets());
    }

    /**
     * Whether its rows are in the same part of their key as a row of the table.
     *
     * @param ownBucket stands for that row's split column
     */
    default boolean isBeside(Relation table, Predicate<KeyFilter> ownBucket) {
        return !table.keyspace().split()
                || isNarrowed(buckets -> table.splitIndex() < 0
                        ? buckets.equals(NONE)
                        : !buckets.equals(NONE) && buckets.isWithin(ownBucket));
    }

    /** The shards that own these keys; {@link ShardSet#ANY} if there are no keys. */
    default ShardSet shards(Keyspace keyspace, ShardMap map, Arguments arguments) {
        return new Owners(keyspace, map, arguments).of(this);
    }
}
