package dev.drover.planner.placement;

import java.util.BitSet;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An immutable set of one keyspace's slots, with the mapping that says which rows they hold. */
public final class SlotSet {
    private final Mapping mapping;
    private final BitSet slots;

    SlotSet(Mapping mapping, BitSet slots) {
        this.mapping = mapping;
        this.slots = slots;
    }

    /** Each run is its first slot and the one after its last. */
    public static SlotSet ofRuns(Mapping mapping, List<List<Integer>> runs) {
        BitSet slots = new BitSet();
        runs.forEach(run -> slots.set(run.get(0), run.get(1)));
        return new SlotSet(mapping, slots);
    }

    Mapping mapping() {
        return mapping;
    }

    /**
     * SQL for whether a row is in these slots.
     *
     * @param bucketHash the {@linkplain KeyType#hashSql hash} of its split column; null if its table has none
     */
    public String sql(KeyType type, String key, @Nullable String bucketHash) {
        return new SlotCondition(this, type, key, bucketHash).sql();
    }

    public boolean isEmpty() {
        return slots.isEmpty();
    }

    public boolean contains(int slot) {
        return slots.get(slot);
    }

    boolean containsAll(int first, int count) {
        return count == 1 ? slots.get(first) : slots.nextClearBit(first) >= first + count;
    }

    public int first() {
        return slots.nextSetBit(0);
    }

    public IntStream stream() {
        return slots.stream();
    }

    SlotSet union(SlotSet other) {
        return mapping.slots(IntStream.concat(stream(), other.stream()));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SlotSet set && mapping.version() == set.mapping.version() && slots.equals(set.slots);
    }

    @Override
    public int hashCode() {
        return slots.hashCode();
    }

    /** As PostgreSQL writes an int4multirange. */
    @Override
    public String toString() {
        StringJoiner runs = new StringJoiner(",", "{", "}");
        for (int first = slots.nextSetBit(0); first >= 0; first = slots.nextSetBit(slots.nextClearBit(first))) {
            runs.add("[" + first + "," + slots.nextClearBit(first) + ")");
        }
        return runs.toString();
    }
}
