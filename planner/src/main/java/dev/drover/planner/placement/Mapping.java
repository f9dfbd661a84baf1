package dev.drover.planner.placement;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One keyspace's way from a row to its slot; mapping.sql is the same in SQL. A key's slot is its hash or its range,
 * unless it has slots of its own. Of several, the hash of the row's split column picks one, and a row without such a
 * column has the first. Immutable.
 *
 * <p>It knows a key with slots of its own by a tag: the whole hash of a hashed text or uuid, and otherwise the key.
 *
 * <p>A slot's number is never used again, so what two versions call by one number has rows in common.
 */
public final class Mapping {
    /** A hashed keyspace that has never changed. */
    public static final Mapping HASHED =
            new Mapping(new Description(0, 0, List.of(), Map.of(), Map.of()), KeyType.TEXT);

    private final long version;
    private final long splitSince;
    private final boolean tagsAreHashes;
    private final List<Range> ranges = new ArrayList<>();
    private final Map<Key, Own> own = new HashMap<>();
    private final NavigableMap<Key, Own> ownInOrder = new TreeMap<>();
    private final SlotSet splitSlots;

    /**
     * What {@code drover.describe_mapping} gives.
     *
     * @param splitSince the version that chose the split columns; 0 if no key is split
     * @param ranges in order; empty if keys are hashed
     * @param keys by its tag, the first slot of each key that has its own
     * @param parts how many slots each split key has
     */
    public record Description(
            long version, long splitSince, List<Start> ranges, Map<String, Integer> keys, Map<String, Integer> parts) {}

    /** A range's lowest key, which is null for the first, and its slot. */
    public record Start(@Nullable String from, int slot) {}

    record Range(@Nullable Key low, @Nullable String spelling, int slot) {}

    record Own(Key tag, String spelling, int slot, int parts) {
        IntStream slots() {
            return IntStream.range(slot, slot + parts);
        }
    }

    public Mapping(Description description, KeyType type) {
        version = description.version();
        splitSince = description.splitSince();
        for (Start start : description.ranges()) {
            String from = start.from();
            ranges.add(new Range(from == null ? null : read(type, from), from, start.slot()));
        }
        tagsAreHashes = !isRanged() && type != KeyType.INTEGER;
        description.keys().forEach((spelling, slot) -> {
            Key tag = read(tagsAreHashes ? KeyType.INTEGER : type, spelling);
            own.put(tag, new Own(tag, spelling, slot, description.parts().getOrDefault(spelling, 1)));
        });
        if (isRanged()) {
            ownInOrder.putAll(own);
        }
        splitSlots = slots(own.values().stream().filter(key -> key.parts > 1).flatMapToInt(Own::slots));
    }

    private static Key read(KeyType type, String spelling) {
        Key key = KeyReader.comparing(type).ofString(spelling);
        if (!key.isValue()) {
            throw new IllegalArgumentException("the catalog has a key that is no " + type + ": " + spelling);
        }
        return key;
    }

    public boolean isRanged() {
        return !ranges.isEmpty();
    }

    /** The key's slot; of several, the first. */
    public int slot(Key key) {
        Own slots = find(key);
        return slots == null ? sharedSlot(key) : slots.slot;
    }

    /** How many slots the key has. They follow its first. */
    public int parts(Key key) {
        Own slots = splitSince == 0 ? null : find(key);
        return slots == null ? 1 : slots.parts;
    }

    /** The slot of a row. {@code bucket} is the value of its split column, or {@link Key#NULL}. */
    public int slot(Key key, Key bucket) {
        return bucket.isValue() && parts(key) > 1 ? slot(key, bucket.hash()) : slot(key);
    }

    /** The same, given the hash of that value. */
    public int slot(Key key, int bucketHash) {
        return slot(key) + bucketHash % parts(key);
    }

    /** The slots of a range keyspace that can hold keys between two bounds. A null one leaves its side open. */
    public IntStream slotsBetween(@Nullable Key low, @Nullable Key high, boolean includesHigh) {
        int order = low == null || high == null ? -1 : low.compareTo(high);
        if (order > 0 || (order == 0 && !includesHigh)) {
            return IntStream.empty();
        }
        int last = high == null ? ranges.size() - 1 : place(high);
        if (high != null && !includesHigh && high.equals(ranges.get(last).low)) {
            last--;
        }
        NavigableMap<Key, Own> within = low == null ? ownInOrder : ownInOrder.tailMap(low, true);
        within = high == null ? within : within.headMap(high, includesHigh);
        return IntStream.concat(
                IntStream.rangeClosed(low == null ? 0 : place(low), last).map(i -> ranges.get(i).slot),
                within.values().stream().flatMapToInt(Own::slots));
    }

    /** All the slots of the keys that have several. */
    public SlotSet splitSlots() {
        return splitSlots;
    }

    SlotSet slots(IntStream members) {
        return new SlotSet(this, members.collect(BitSet::new, BitSet::set, BitSet::or));
    }

    private @Nullable Own find(Key key) {
        return own.isEmpty() ? null : own.get(tagsAreHashes ? key.concealed() : key);
    }

    boolean tagsAreHashes() {
        return tagsAreHashes;
    }

    /** The slot that a key would be in if it had none of its own. */
    int sharedSlot(Own key) {
        return sharedSlot(key.tag, tagsAreHashes);
    }

    private int sharedSlot(Key tag, boolean isHash) {
        return isHash ? Slots.ofHash(tag.number()) : sharedSlot(tag);
    }

    /** The slots that this version gives a key of any version's. */
    private Own slotsOf(Own key, boolean isHash) {
        Own found = own.get(key.tag);
        return found != null ? found : new Own(key.tag, key.spelling, sharedSlot(key.tag, isHash), 1);
    }

    private int sharedSlot(Key key) {
        return ranges.isEmpty() ? key.hash() : ranges.get(place(key)).slot;
    }

    private int place(Key key) {
        int low = 0;
        int high = ranges.size() - 1;
        while (low < high) {
            int middle = (low + high + 1) >>> 1;
            if (Objects.requireNonNull(ranges.get(middle).low).compareTo(key) <= 0) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }

    /** One more than its highest slot. */
    int slotLimit() {
        return IntStream.concat(
                        ranges.stream().mapToInt(range -> range.slot + 1),
                        own.values().stream().mapToInt(key -> key.slot + key.parts))
                .reduce(isRanged() ? 0 : Slots.COUNT, Math::max);
    }

    List<Range> ranges() {
        return ranges;
    }

    Collection<Own> ownKeys() {
        return own.values();
    }

    /** Versions are comparable within one keyspace. */
    long version() {
        return version;
    }

    /** Whether this splits keys, by columns that the later version doesn't know of. */
    boolean isSplitUnlike(Mapping later) {
        return splitSince != 0 && splitSince != later.splitSince;
    }

    /** Pairs of a slot here and one in another version that may have rows in common, besides those of one number. */
    Stream<int[]> overlaps(Mapping other) {
        if (version == other.version) {
            return Stream.empty();
        }
        List<int[]> pairs = new ArrayList<>();
        for (Mapping mapping : List.of(this, other)) {
            for (Range range : mapping.ranges) {
                if (range.low != null) {
                    pairs.add(new int[] {sharedSlot(range.low), other.sharedSlot(range.low)});
                }
            }
            for (Own key : mapping.own.values()) {
                Own here = slotsOf(key, mapping.tagsAreHashes);
                Own there = other.slotsOf(key, mapping.tagsAreHashes);
                for (int i = 0; here.slot != there.slot && i < here.parts * there.parts; i++) {
                    pairs.add(new int[] {here.slot + i % here.parts, there.slot + i / here.parts});
                }
            }
        }
        return pairs.stream();
    }
}
