package dev.drover.planner.placement;

import java.util.BitSet;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An immutable set of one keyspace's slots. */
public final class SlotSet {
    private final BitSet slots;

    private SlotSet(BitSet slots) {
        this.slots = slots;
    }

    /** Each run is its first slot and the one after its last. */
    public static SlotSet ofRuns(List<List<Integer>> runs) {
        BitSet slots = new BitSet();
        runs.forEach(run -> slots.set(run.get(0), run.get(1)));
        return new SlotSet(slots);
    }

    public boolean isEmpty() {
        return slots.isEmpty();
    }

    public boolean contains(int slot) {
        return slots.get(slot);
    }

    public int first() {
        return slots.nextSetBit(0);
    }

    public IntStream stream() {
        return slots.stream();
    }

    SlotSet union(SlotSet other) {
        return of(IntStream.concat(stream(), other.stream()));
    }

    static SlotSet of(IntStream members) {
        return new SlotSet(members.collect(BitSet::new, BitSet::set, BitSet::or));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SlotSet set && slots.equals(set.slots);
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
