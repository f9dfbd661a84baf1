package dev.drover.router.catalog;

import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Schema;
import dev.drover.router.exec.ShardOids;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One shard's OIDs for the users' relations and types, by name. */
record LocalOids(Map<String, Integer> relations, Map<String, Integer> types) {
    static final LocalOids UNKNOWN = new LocalOids(Map.of(), Map.of());

    static LocalOids read(JsonSource shard) {
        return shard.read("drover.local_oids()", LocalOids.class);
    }

    /** The home shard's after the changes, and how to read another shard's, given those that it had. */
    record Renewal(LocalOids home, BiFunction<LocalOids, JsonSource, LocalOids> elsewhere) {}

    /** These must be the home shard's. */
    Renewal renew(JsonSource home, Changes changes) {
        if (changes.equals(Changes.ANY)) {
            return new Renewal(read(home), (known, shard) -> read(shard));
        } else if (changes.equals(Changes.NONE)) {
            return new Renewal(this, (known, shard) -> known);
        }
        LocalOids read = home.read("drover.local_oids(" + changes.sql() + ")", LocalOids.class);
        Set<String> names = Stream.of(relations, types, read.relations, read.types)
                .flatMap(oids -> oids.entrySet().stream())
                .filter(entry -> changes.includes(entry.getValue()))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
        // A relation and a type can share a name, and only one of them have changed.
        BiFunction<LocalOids, JsonSource, LocalOids> byName = (known, shard) -> known.replacing(
                names, shard.read("drover.local_oids(NULL, " + JsonSource.json(names) + ")", LocalOids.class));
        return new Renewal(byName.apply(this, home), byName);
    }

    private LocalOids replacing(Set<String> names, LocalOids read) {
        LocalOids next = new LocalOids(new HashMap<>(relations), new HashMap<>(types));
        names.forEach(next.relations::remove);
        names.forEach(next.types::remove);
        next.relations.putAll(read.relations);
        next.types.putAll(read.types);
        return next;
    }

    ShardOids translation(LocalOids home, Schema schema) {
        Map<Integer, Integer> toHome = new HashMap<>();
        Map<Integer, Integer> toShard = new HashMap<>();
        relations.forEach((name, oid) -> toHome.put(oid, home.relations.getOrDefault(name, oid)));
        types.forEach((name, oid) -> {
            Integer homeOid = home.types.get(name);
            if (homeOid != null) {
                toHome.put(oid, homeOid);
                toShard.put(homeOid, oid);
            }
        });
        return new ShardOids(
                oid -> toHome.getOrDefault(oid, oid),
                oid -> toShard.getOrDefault(oid, oid),
                oid -> layout(schema, oid));
    }

    private static ShardOids.Layout layout(Schema schema, int homeOid) {
        DataType type = schema.type(homeOid);
        if (type == null) {
            return ShardOids.Layout.PLAIN;
        }
        return switch (type.kind()) {
            case ARRAY -> ShardOids.Layout.ARRAY;
            case COMPOSITE -> ShardOids.Layout.RECORD;
            case DOMAIN -> layout(schema, type.baseOid());
            case BASE, ENUM, RANGE, MULTIRANGE, PSEUDO -> ShardOids.Layout.PLAIN;
        };
    }
}
