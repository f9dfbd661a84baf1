package dev.drover.planner.route;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.ShardSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the shards that own a filter's rows, in one execution. */
record Owners(Keyspace keyspace, ShardMap map, Arguments arguments) {
    ShardSet of(KeyFilter filter) {
        return of(filter, KeyFilter.ALL);
    }

    private ShardSet of(KeyFilter filter, KeyFilter buckets) {
        return switch (filter) {
            case KeyFilter.Value value
            when value.form() != KeyFilter.Form.ARRAY -> ofKey(KeyValues.key(value, arguments), buckets);
            case KeyFilter.Value array -> ofListed(array, buckets);
            case KeyFilter.Between between -> isRanged() ? ofRanges(List.of(between)) : ofListed(between, buckets);
            case KeyFilter.Narrowed rows -> of(rows.keys(), rows.buckets());
            case KeyFilter.Union union -> {
                int most = map.owners(keyspace).size();
                ShardSet shards = ShardSet.ANY;
                for (int i = 0; i < union.parts().size() && shards.size() < most; i++) {
                    shards = shards.union(of(union.parts().get(i), buckets));
                }
                yield shards;
            }
            case KeyFilter.Intersection both -> {
                ShardSet shards = isRanged() ? ofRanges(both.parts()) : map.owners(keyspace);
                for (int i = 0; i < both.parts().size(); i++) {
                    if (!(isRanged() && both.parts().get(i) instanceof KeyFilter.Between)) {
                        shards = shards.intersection(of(both.parts().get(i), buckets));
                    }
                }
                yield shards;
            }
            case KeyFilter.All all -> map.owners(keyspace);
            case KeyFilter.Symbol symbol -> map.owners(keyspace);
        };
    }

    private boolean isRanged() {
        return keyspace.ranged() && map.mapping(keyspace).isRanged();
    }

    private ShardSet ofKey(Key key, KeyFilter buckets) {
        if (!key.isValue()) {
            return key.equals(Key.NULL) ? ShardSet.ANY : map.owners(keyspace);
        }
        List<Key> values =
                keyspace.split() && map.mapping(keyspace).parts(key) > 1 ? KeyValues.listed(buckets, arguments) : null;
        if (values == null) {
            return map.owners(keyspace, key);
        }
        return (values.isEmpty() ? List.of(Key.NULL) : values)
                .stream()
                        .map(bucket -> map.only(map.owner(keyspace, key, bucket)))
                        .reduce(ShardSet.ANY, ShardSet::union);
    }

    private ShardSet ofListed(KeyFilter filter, KeyFilter buckets) {
        List<Key> keys = KeyValues.listed(filter, arguments);
        return keys == null
                ? map.owners(keyspace)
                : keys.stream().map(key -> ofKey(key, buckets)).reduce(ShardSet.ANY, ShardSet::union);
    }

    /** The owners of the keys that are within the bounds of all these filters. */
    private ShardSet ofRanges(List<KeyFilter> filters) {
        Key low = null;
        Key high = null;
        boolean includesHigh = true;
        for (KeyFilter filter : filters) {
            if (filter instanceof KeyFilter.Between between) {
                Key from = bound(between.low(), false);
                Key to = bound(between.high(), true);
                if (from != null && (low == null || from.compareTo(low) > 0)) {
                    low = from;
                }
                if (to != null && (high == null || to.compareTo(high) < (between.includesHigh() ? 0 : 1))) {
                    high = to;
                    includesHigh = between.includesHigh();
                }
            }
        }
        if (low == null && high == null) {
            return map.owners(keyspace);
        }
        return map.mapping(keyspace)
                .slotsBetween(low, high, includesHigh)
                .mapToObj(slot -> map.ownerSet(keyspace, slot))
                .reduce(ShardSet.ANY, ShardSet::union);
    }

    private @Nullable Key bound(KeyFilter.@Nullable Value value, boolean upper) {
        Key key = value == null ? Key.UNSURE : KeyValues.bound(value, upper, arguments);
        return key.isValue() ? key : null;
    }
}
