package dev.drover.router.catalog;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Mapping;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.SlotSet;
import dev.drover.planner.placement.Transit;
import dev.drover.planner.schema.Distribution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The catalog's keyspaces, and what is placed in them, as {@code drover.describe_placement} gives them. */
record Placement(
        List<Keyspace> keyspaces,
        Map<Integer, Mapping.Description> mappings,
        List<Range> ranges,
        List<Moving> transits,
        List<Table> tables,
        List<Declared> routines) {
    static final Placement NONE = new Placement(List.of(), Map.of(), List.of(), List.of(), List.of(), List.of());

    record Range(int keyspaceId, int first, int last, int shardId) {}

    record Moving(
            long id,
            int keyspaceId,
            List<List<Integer>> slots,
            int sourceId,
            int destinationId,
            boolean gated,
            long epoch) {
        Transit transit(Mapping mapping) {
            return new Transit(id, keyspaceId, SlotSet.ofRuns(mapping, slots), sourceId, destinationId, gated, epoch);
        }
    }

    record Table(
            int oid,
            @Nullable Integer keyspaceId,
            @Nullable String keyColumn,
            @Nullable String splitColumn) {}

    record Declared(int oid, @Nullable Integer keyspaceId, int parameter) {}

    ShardMap map(long epoch, Collection<Shard> shards) {
        Map<Integer, Integer> limits = new HashMap<>();
        ranges.forEach(range -> limits.merge(range.keyspaceId(), range.last() + 1, Math::max));
        Map<Integer, int[]> owners = new HashMap<>();
        limits.forEach((id, limit) -> owners.put(
                id, IntStream.range(0, limit).map(slot -> ShardMap.UNUSED).toArray()));
        ranges.forEach(
                range -> Arrays.fill(owners.get(range.keyspaceId()), range.first(), range.last() + 1, range.shardId()));
        Map<Integer, Mapping> read = new HashMap<>();
        for (Keyspace keyspace : keyspaces) {
            Mapping.Description description = mappings.get(keyspace.id());
            if (description != null) {
                read.put(keyspace.id(), new Mapping(description, keyspace.keyType()));
            }
        }
        return new ShardMap(
                epoch,
                shards,
                Shard.HOME_ID,
                owners,
                read,
                transits.stream()
                        .map(moving -> moving.transit(read.getOrDefault(moving.keyspaceId(), Mapping.HASHED)))
                        .toList());
    }

    /** Whether the two differ in nothing but where slots are, on which no plan depends. */
    boolean declaresSameAs(Placement other) {
        return keyspaces.equals(other.keyspaces) && tables.equals(other.tables) && routines.equals(other.routines);
    }

    List<Relation> place(Collection<Relation> relations) {
        Map<Integer, Keyspace> byId = keyspacesById();
        Map<Integer, Distribution> distributions = new HashMap<>();
        for (Table table : tables) {
            distributions.put(
                    table.oid(),
                    table.keyColumn() == null
                            ? Distribution.REFERENCE
                            : new Distribution.Distributed(
                                    Objects.requireNonNull(byId.get(table.keyspaceId())),
                                    table.keyColumn(),
                                    table.splitColumn()));
        }
        return relations.stream()
                .map(r -> new Relation(
                        r.oid(),
                        r.name(),
                        r.kind(),
                        r.columns(),
                        distributions.getOrDefault(r.oid(), Distribution.LOCAL),
                        r.parent(),
                        r.view(),
                        r.constraints(),
                        r.behavior()))
                .toList();
    }

    List<Routine> declare(Collection<Routine> all) {
        Map<Integer, Keyspace> byId = keyspacesById();
        Map<Integer, Routine.Declared> declared = new HashMap<>();
        routines.forEach(r -> declared.put(r.oid(), new Routine.Declared(byId.get(r.keyspaceId()), r.parameter())));
        return all.stream()
                .map(r -> new Routine(
                        r.oid(),
                        r.name(),
                        r.kind(),
                        r.volatility(),
                        r.parameters(),
                        r.result(),
                        r.code(),
                        declared.get(r.oid())))
                .toList();
    }

    private Map<Integer, Keyspace> keyspacesById() {
        Map<Integer, Keyspace> byId = new HashMap<>();
        keyspaces.forEach(keyspace -> byId.put(keyspace.id(), keyspace));
        return byId;
    }
}
