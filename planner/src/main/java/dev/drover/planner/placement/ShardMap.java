package dev.drover.planner.placement;

import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Who owns each slot, at one epoch. Immutable. A keyspace that the map doesn't list is wholly the home shard's. */
public final class ShardMap {
    private final long epoch;
    private final ShardSet all;
    private final Shard home;
    private final Map<Integer, Placement> placements = new HashMap<>();
    private final @Nullable ShardSet[] singletonsById;
    private final Placement atHome;
    private final Map<Integer, int[]> ownerIds;
    private final List<Transit> transits;

    /** The owner of each slot, as a set of one, and all the owners. */
    private record Placement(List<ShardSet> bySlot, ShardSet owners) {}

    /**
     * The map as the catalog gives it.
     *
     * @param ownerIds for each keyspace's id, the id of the shard that owns each of its slots
     */
    public ShardMap(long epoch, Collection<Shard> shards, int homeId, Map<Integer, int[]> ownerIds) {
        this(epoch, shards, homeId, ownerIds, List.of());
    }

    public ShardMap(
            long epoch, Collection<Shard> shards, int homeId, Map<Integer, int[]> ownerIds, List<Transit> transits) {
        this.epoch = epoch;
        this.ownerIds = Map.copyOf(ownerIds);
        this.transits = List.copyOf(transits);
        all = ShardSet.of(shards);
        singletonsById = new ShardSet[all.list().getLast().id() + 1];
        for (Shard shard : all) {
            singletonsById[shard.id()] = ShardSet.of(List.of(shard));
        }
        home = shard(homeId);
        atHome = new Placement(Collections.nCopies(Slots.COUNT, only(home)), only(home));
        ownerIds.forEach((keyspaceId, ids) -> {
            if (ids.length < Slots.COUNT) {
                throw new IllegalArgumentException("keyspace " + keyspaceId + " has only " + ids.length + " slots");
            }
            placements.put(
                    keyspaceId,
                    new Placement(
                            Arrays.stream(ids).mapToObj(this::singleton).toList(),
                            ShardSet.of(Arrays.stream(ids).mapToObj(this::shard).toList())));
        });
    }

    public long epoch() {
        return epoch;
    }

    /** Every shard, in id order. */
    public List<Shard> shards() {
        return all.list();
    }

    public ShardSet all() {
        return all;
    }

    public Shard home() {
        return home;
    }

    public Shard shard(int id) {
        return singleton(id).first();
    }

    public ShardSet only(Shard shard) {
        return singleton(shard.id());
    }

    public Shard owner(Keyspace keyspace, int slot) {
        return ownerSet(keyspace, slot).first();
    }

    /** The slot's owner, as a set of one. */
    public ShardSet ownerSet(Keyspace keyspace, int slot) {
        return placement(keyspace).bySlot().get(slot);
    }

    /** The shards that own any slot of the keyspace. */
    public ShardSet owners(Keyspace keyspace) {
        return placement(keyspace).owners();
    }

    /** Empty while nothing moves. */
    public List<Transit> transits() {
        return transits;
    }

    private Placement placement(Keyspace keyspace) {
        return placements.getOrDefault(keyspace.id(), atHome);
    }

    private ShardSet singleton(int id) {
        ShardSet set = id >= 0 && id < singletonsById.length ? singletonsById[id] : null;
        if (set == null) {
            throw new IllegalArgumentException("no shard has the id " + id + " at epoch " + epoch);
        }
        return set;
    }
}
