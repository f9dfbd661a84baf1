package dev.drover.router.catalog;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.SlotSet;
import dev.drover.planner.placement.Slots;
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
import org.jspecify.annotations.Nullable;

/** The catalog's keyspaces, and what is placed in them, as {@code drover.describe_placement} gives them. */
record Placement(
        List<Keyspace> keyspaces,
        List<Range> ranges,
        List<Moving> transits,
        List<Table> tables,
        List<Declared> routines) {
    static final Placement NONE = new Placement(List.of(), List.of(), List.of(), List.of(), List.of());

    record Range(int keyspaceId, int first, int last, int shardId) {}

    record Moving(
            long id,
            int keyspaceId,
            List<List<Integer>> slots,
            int sourceId,
            int destinationId,
            boolean gated,
            long epoch) {
        Transit transit() {
            return new Transit(id, keyspaceId, SlotSet.ofRuns(slots), sourceId, destinationId, gated, epoch);
        }
    }

    record Table(
            int oid, @Nullable Integer keyspaceId, @Nullable String keyColumn) {}

    record Declared(int oid, @Nullable Integer keyspaceId, int parameter) {}

    ShardMap map(long epoch, Collection<Shard> shards) {
        Map<Integer, int[]> owners = new HashMap<>();
        for (Range range : ranges) {
            int[] slots = owners.getOrDefault(range.keyspaceId(), new int[Slots.COUNT]);
            if (range.last() >= slots.length) {
                slots = Arrays.copyOf(slots, range.last() + 1);
            }
            owners.put(range.keyspaceId(), slots);
            Arrays.fill(slots, range.first(), range.last() + 1, range.shardId());
        }
        return new ShardMap(
                epoch,
                shards,
                Installer.HOME_ID,
                owners,
                transits.stream().map(Moving::transit).toList());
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
                                    Objects.requireNonNull(byId.get(table.keyspaceId())), table.keyColumn()));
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
