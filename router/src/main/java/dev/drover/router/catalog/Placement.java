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
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The catalog's keyspaces, and what is placed in them, as {@code drover.describe_placement} gives them. */
record Placement(
        List<Keyspace> keyspaces,
        Map<Integer, Stamped> mappings,
        List<Range> ranges,
        List<Moving> transits,
        List<Table> tables,
        List<Declared> routines) {
    static final Placement NONE = new Placement(List.of(), Map.of(), List.of(), List.of(), List.of(), List.of());

    record Stamped(long stamp, Mapping mapping) {}

    private record Sent(long stamp, Mapping.@Nullable Description description) {}

    private record Reading(
            List<Keyspace> keyspaces,
            Map<Integer, Sent> mappings,
            List<Range> ranges,
            List<Moving> transits,
            List<Table> tables,
            List<Declared> routines) {}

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

    Placement reread(JsonSource home, Changes changes) {
        List<Long> stamps = mappings.values().stream().map(Stamped::stamp).toList();
        Reading read = home.read(
                "drover.describe_placement(" + changes.sql() + ", ARRAY" + stamps + "::int8[])", Reading.class);
        // Another transaction's change to a keyspace goes with changes to its tables.
        if (!changes.equals(Changes.ANY) && !Set.copyOf(read.keyspaces).containsAll(keyspaces)) {
            return reread(home, Changes.ANY);
        }
        List<Table> all = Stream.concat(
                        tables.stream().filter(table -> !changes.includes(table.oid())), read.tables.stream())
                .sorted(Comparator.comparingInt(Table::oid))
                .toList();
        return new Placement(read.keyspaces, mappingsAfter(read), read.ranges, read.transits, all, read.routines);
    }

    private Map<Integer, Stamped> mappingsAfter(Reading read) {
        Map<Integer, Stamped> next = new HashMap<>();
        for (Keyspace keyspace : read.keyspaces) {
            Sent sent = read.mappings.get(keyspace.id());
            if (sent != null) {
                next.put(
                        keyspace.id(),
                        sent.description == null
                                ? Objects.requireNonNull(mappings.get(keyspace.id()))
                                : new Stamped(sent.stamp, new Mapping(sent.description, keyspace.keyType())));
            }
        }
        return next;
    }

    ShardMap map(long epoch, Collection<Shard> shards) {
        Map<Integer, Integer> limits = new HashMap<>();
        ranges.forEach(range -> limits.merge(range.keyspaceId(), range.last() + 1, Math::max));
        Map<Integer, int[]> owners = new HashMap<>();
        limits.forEach((id, limit) -> owners.put(
                id, IntStream.range(0, limit).map(slot -> ShardMap.UNUSED).toArray()));
        ranges.forEach(
                range -> Arrays.fill(owners.get(range.keyspaceId()), range.first(), range.last() + 1, range.shardId()));
        Map<Integer, Mapping> read = new HashMap<>();
        mappings.forEach((id, stamped) -> read.put(id, stamped.mapping()));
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
