package dev.drover.planner.placement;

import java.util.Collection;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An immutable set of shards, in id order. A {@link ShardMap} keeps the common ones, so routing allocates none. */
public final class ShardSet implements Iterable<Shard> {
    /** No shard in particular: any one gives the same answer. */
    public static final ShardSet ANY = new ShardSet(List.of());

    private final List<Shard> shards;

    private ShardSet(List<Shard> shards) {
        this.shards = shards;
    }

    public static ShardSet of(Collection<Shard> shards) {
        return new ShardSet(shards.stream()
                .distinct()
                .sorted(Comparator.comparingInt(Shard::id))
                .toList());
    }

    /** Whether the set is empty, which leaves the choice of one shard to the caller. */
    public boolean isAny() {
        return shards.isEmpty();
    }

    public int size() {
        return shards.size();
    }

    /** The shard with the lowest id. The set must not be empty. */
    public Shard first() {
        return shards.getFirst();
    }

    public boolean contains(Shard shard) {
        return shards.contains(shard);
    }

    public List<Shard> list() {
        return shards;
    }

    public ShardSet union(ShardSet other) {
        if (covers(other)) {
            return this;
        }
        return other.covers(this)
                ? other
                : of(Stream.concat(shards.stream(), other.shards.stream()).toList());
    }

    public ShardSet intersection(ShardSet other) {
        if (covers(other)) {
            return other;
        }
        return other.covers(this)
                ? this
                : new ShardSet(shards.stream().filter(other::contains).toList());
    }

    @SuppressWarnings("ReferenceEquality") // a shortcut for the sets that the map keeps
    private boolean covers(ShardSet other) {
        return this == other || other.isAny() || (size() >= other.size() && shards.containsAll(other.shards));
    }

    @Override
    public Iterator<Shard> iterator() {
        return shards.iterator();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ShardSet set && shards.equals(set.shards);
    }

    @Override
    public int hashCode() {
        return shards.hashCode();
    }

    @Override
    public String toString() {
        return isAny() ? "any" : shards.stream().map(Shard::name).collect(Collectors.joining(", "));
    }
}
