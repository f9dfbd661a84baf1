package dev.drover.planner.route;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Mapping;
import dev.drover.planner.placement.ShardMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The one shard key that a statement is confined to.
 *
 * @param key in its {@linkplain dev.drover.planner.placement.KeyReader#canonical canonical} form
 * @param slot its slot; of a split key's, the only one that the statement names, or else the first
 * @param parts how many slots, from that one on, the statement may use
 */
public record SoleKey(Keyspace keyspace, String key, int slot, int parts) {
    /** A statement with more values than this is a batch, and comparing them all would cost more than it tells. */
    private static final int MAX_VALUES = 16;

    public SoleKey(Keyspace keyspace, String key, int slot) {
        this(keyspace, key, slot, 1);
    }

    /** Null unless exactly one key is certain. Of several keyspaces, the first that has one counts. */
    public static @Nullable SoleKey of(Footprint footprint, ShardMap map, Arguments arguments) {
        List<Footprint.Part> parts = footprint.parts();
        for (int i = 0; i < parts.size(); i++) {
            SoleKey key = of(parts.get(i).keys(), parts.get(i).keyspace(), map, arguments);
            if (key != null) {
                return key;
            }
        }
        return null;
    }

    private static @Nullable SoleKey of(KeyFilter filter, Keyspace keyspace, ShardMap map, Arguments arguments) {
        return switch (filter) {
            case KeyFilter.Value value ->
                value.form() == KeyFilter.Form.ARRAY ? null : of(value, keyspace, map, arguments);
            case KeyFilter.Union union ->
                union.weight() > MAX_VALUES ? null : ofAll(union.parts(), keyspace, map, arguments);
            case KeyFilter.Intersection both -> ofAny(both.parts(), keyspace, map, arguments);
            case KeyFilter.Narrowed rows -> ofPart(rows, keyspace, map, arguments);
            case KeyFilter.Between between -> null;
            case KeyFilter.All all -> null;
            case KeyFilter.Symbol symbol -> null;
        };
    }

    private static @Nullable SoleKey of(KeyFilter.Value value, Keyspace keyspace, ShardMap map, Arguments arguments) {
        List<String> keys = KeyValues.keys(value, arguments);
        if (keys == null || keys.isEmpty()) {
            return null;
        }
        Key key = KeyValues.key(value, arguments);
        return key.isValue() ? whole(keyspace, keys.getFirst(), key, map.mapping(keyspace)) : null;
    }

    private static SoleKey whole(Keyspace keyspace, String canonical, Key key, Mapping mapping) {
        return new SoleKey(keyspace, canonical, mapping.slot(key), mapping.parts(key));
    }

    private Key value() {
        return KeyReader.comparing(keyspace.keyType()).ofString(key);
    }

    private static @Nullable SoleKey ofPart(
            KeyFilter.Narrowed rows, Keyspace keyspace, ShardMap map, Arguments arguments) {
        SoleKey whole = of(rows.keys(), keyspace, map, arguments);
        List<Key> buckets = whole == null || whole.parts == 1 ? null : KeyValues.listed(rows.buckets(), arguments);
        if (whole == null || buckets == null) {
            return whole;
        }
        Key key = whole.value();
        Mapping mapping = map.mapping(keyspace);
        int slot = mapping.slot(key, buckets.isEmpty() ? Key.NULL : buckets.getFirst());
        return buckets.stream().allMatch(bucket -> mapping.slot(key, bucket) == slot)
                ? new SoleKey(keyspace, whole.key, slot)
                : whole;
    }

    private static @Nullable SoleKey ofAll(
            List<KeyFilter> parts, Keyspace keyspace, ShardMap map, Arguments arguments) {
        SoleKey common = null;
        for (KeyFilter part : parts) {
            SoleKey key = of(part, keyspace, map, arguments);
            if (key == null || (common != null && !common.key.equals(key.key))) {
                return null;
            }
            common = common == null || (common.slot == key.slot && common.parts == key.parts)
                    ? key
                    : whole(keyspace, key.key, key.value(), map.mapping(keyspace));
        }
        return common;
    }

    private static @Nullable SoleKey ofAny(
            List<KeyFilter> parts, Keyspace keyspace, ShardMap map, Arguments arguments) {
        for (KeyFilter part : parts) {
            SoleKey key = of(part, keyspace, map, arguments);
            if (key != null) {
                return key;
            }
        }
        return null;
    }
}
