package dev.drover.router.catalog;

import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Schema;
import dev.drover.router.exec.ShardOids;
import java.util.HashMap;
import java.util.Map;

/** One shard's OIDs for the users' relations and types, by name. */
record LocalOids(Map<String, Integer> relations, Map<String, Integer> types) {
    static final LocalOids UNKNOWN = new LocalOids(Map.of(), Map.of());

    static LocalOids read(JsonSource shard) {
        return shard.read("drover.local_oids()", LocalOids.class);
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
