package dev.drover.planner.route;

import dev.drover.planner.placement.Keyspace;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The one shard key that a statement is confined to.
 *
 * @param key in its {@linkplain dev.drover.planner.placement.KeyReader#canonical canonical} form
 */
public record SoleKey(Keyspace keyspace, String key, int slot) {
    /** A statement with more values than this is a batch, and comparing them all would cost more than it tells. */
    private static final int MAX_VALUES = 16;

    /** Null unless exactly one key is certain. Of several keyspaces, the first that has one counts. */
    public static @Nullable SoleKey of(Footprint footprint, Arguments arguments) {
        List<Footprint.Part> parts = footprint.parts();
        for (int i = 0; i < parts.size(); i++) {
            SoleKey key = of(parts.get(i).keys(), parts.get(i).keyspace(), arguments);
            if (key != null) {
                return key;
            }
        }
        return null;
    }

    private static @Nullable SoleKey of(KeyFilter filter, Keyspace keyspace, Arguments arguments) {
        return switch (filter) {
            case KeyFilter.Value value -> value.form() == KeyFilter.Form.ARRAY ? null : of(value, keyspace, arguments);
            case KeyFilter.Union union ->
                union.weight() > MAX_VALUES ? null : ofAll(union.parts(), keyspace, arguments);
            case KeyFilter.Intersection both -> ofAny(both.parts(), keyspace, arguments);
            case KeyFilter.Between between -> null;
            case KeyFilter.All all -> null;
            case KeyFilter.Symbol symbol -> null;
        };
    }

    private static @Nullable SoleKey of(KeyFilter.Value value, Keyspace keyspace, Arguments arguments) {
        List<String> keys = KeyValues.keys(value, arguments);
        if (keys == null || keys.isEmpty()) {
            return null;
        }
        int slot = KeyValues.slot(value, arguments);
        return slot < 0 ? null : new SoleKey(keyspace, keys.getFirst(), slot);
    }

    private static @Nullable SoleKey ofAll(List<KeyFilter> parts, Keyspace keyspace, Arguments arguments) {
        SoleKey common = null;
        for (KeyFilter part : parts) {
            SoleKey key = of(part, keyspace, arguments);
            if (key == null || (common != null && !common.key.equals(key.key))) {
                return null;
            }
            common = key;
        }
        return common;
    }

    private static @Nullable SoleKey ofAny(List<KeyFilter> parts, Keyspace keyspace, Arguments arguments) {
        for (KeyFilter part : parts) {
            SoleKey key = of(part, keyspace, arguments);
            if (key != null) {
                return key;
            }
        }
        return null;
    }
}
