package dev.drover.planner.placement;

import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Who owns each slot, at one epoch. Immutable. A keyspace that the map doesn't list is wholly the home shard's. */
public final class ShardMap {
    /** The owner of the slots that a {@linkplain #divided divided} map sets apart. */
    public static final Shard INSIDE = new Shard(1, "inside");

    /** The owner of a divided map's other slots. */
    public static final Shard OUTSIDE = new Shard(0, "outside");

    /** In place of an owner's id: the slot's number is no longer in use. */
    public static final int UNUSED = -1;

    private final long epoch;
    private final ShardSet all;
    private final Shard home;
    private final Map<Integer, Placement> placements = new HashMap<>();
    private final @Nullable ShardSet[] singletonsById;
    private final Placement atHome;
    private final List<Transit> transits;
    private final Map<Division, ShardMap> divisions;
    private final Map<Shard, Map<Integer, SlotSet>> copies = new ConcurrentHashMap<>();

    private record Division(int keyspaceId, SlotSet slots) {}

    /** A keyspace's mapping, the id of each slot's owner, and all the owners. */
    private final class Placement {
        final Mapping mapping;
        final int[] ownerIds;
        final ShardSet owners;

        Placement(Mapping mapping, int[] ownerIds) {
            this.mapping = mapping;
            this.ownerIds = ownerIds;
            ShardSet found = ShardSet.ANY;
            for (int slot = 0; slot < ownerIds.length; slot++) {
                if (ownerIds[slot] != UNUSED && (slot == 0 || ownerIds[slot] != ownerIds[slot - 1])) {
                    found = found.union(singleton(ownerIds[slot]));
                }
            }
            owners = found;
        }

        boolean has(int slot) {
            return slot < ownerIds.length && ownerIds[slot] != UNUSED;
        }

        IntStream slots() {
            return IntStream.range(0, ownerIds.length).filter(this::has);
        }

        /** The slots that have rows which the other gives to another shard. */
        SlotSet unlike(Placement other) {
            return mapping.slots(IntStream.concat(
                    slots().filter(slot -> other.has(slot) && ownerIds[slot] != other.ownerIds[slot]),
                    mapping.overlaps(other.mapping)
                            .filter(pair -> ownerIds[pair[0]] != other.ownerIds[pair[1]])
                            .mapToInt(pair -> pair[0])));
        }
    }

    /** A map of hashed keyspaces in which nothing moves. */
    public ShardMap(long epoch, Collection<Shard> shards, int homeId, Map<Integer, int[]> ownerIds) {
        this(epoch, shards, homeId, ownerIds, Map.of(), List.of());
    }

    /**
     * The map as the catalog gives it.
     *
     * @param ownerIds for each keyspace's id, the id of the shard that owns each of its slots
     * @param mappings by keyspace's id, unless it is {@link Mapping#HASHED}
     */
    public ShardMap(
            long epoch,
            Collection<Shard> shards,
            int homeId,
            Map<Integer, int[]> ownerIds,
            Map<Integer, Mapping> mappings,
            List<Transit> transits) {
        this.epoch = epoch;
        this.transits = List.copyOf(transits);
        divisions = new ConcurrentHashMap<>();
        all = ShardSet.of(shards);
        singletonsById = new ShardSet[all.list().getLast().id() + 1];
        for (Shard shard : all) {
            singletonsById[shard.id()] = ShardSet.of(List.of(shard));
        }
        home = shard(homeId);
        int[] allHome = new int[Slots.COUNT];
        Arrays.fill(allHome, homeId);
        atHome = new Placement(Mapping.HASHED, allHome);
        ownerIds.forEach((keyspaceId, ids) -> {
            Mapping mapping = mappings.getOrDefault(keyspaceId, Mapping.HASHED);
            if (!mapping.isRanged() && ids.length < Slots.COUNT) {
                throw new IllegalArgumentException("keyspace " + keyspaceId + " has only " + ids.length + " slots");
            }
            placements.put(keyspaceId, new Placement(mapping, ids.clone()));
        });
    }

    private ShardMap(ShardMap base, List<Transit> transits) {
        epoch = base.epoch;
        all = base.all;
        home = base.home;
        singletonsById = base.singletonsById;
        atHome = base.atHome;
        divisions = base.divisions;
        placements.putAll(base.placements);
        this.transits = transits;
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

    public Mapping mapping(Keyspace keyspace) {
        return placement(keyspace.id()).mapping;
    }

    /** The slots that the shard owns. */
    public SlotSet slotsOf(Keyspace keyspace, Shard shard, IntPredicate counted) {
        Placement placement = placement(keyspace.id());
        return placement.mapping.slots(
                placement.slots().filter(slot -> placement.ownerIds[slot] == shard.id() && counted.test(slot)));
    }

    public boolean hasSlot(Keyspace keyspace, int slot) {
        return slot >= 0 && placement(keyspace.id()).has(slot);
    }

    /** The owner of a row. One whose key is null goes to any of the keyspace's shards, which rejects it. */
    public Shard owner(Keyspace keyspace, Key key, Key bucket) {
        Placement placement = placement(keyspace.id());
        return key.isValue()
                ? shard(placement.ownerIds[placement.mapping.slot(key, bucket)])
                : placement.owners.first();
    }

    /** The shards that own a key's rows: one, unless it is split. */
    public ShardSet owners(Keyspace keyspace, Key key) {
        Placement placement = placement(keyspace.id());
        int first = placement.mapping.slot(key);
        ShardSet owners = singleton(placement.ownerIds[first]);
        for (int part = placement.mapping.parts(key) - 1; part > 0; part--) {
            owners = owners.union(singleton(placement.ownerIds[first + part]));
        }
        return owners;
    }

    /** The slot's owner, as a set of one. */
    public ShardSet ownerSet(Keyspace keyspace, int slot) {
        return singleton(placement(keyspace.id()).ownerIds[slot]);
    }

    /** The shards that own any slot of the keyspace. */
    public ShardSet owners(Keyspace keyspace) {
        return placement(keyspace.id()).owners;
    }

    /** Empty while nothing moves. */
    public List<Transit> transits() {
        return transits;
    }

    public boolean isInTransit(Keyspace keyspace, int slot) {
        for (Transit transit : transits) {
            if (transit.keyspaceId() == keyspace.id() && transit.slots().contains(slot)) {
                return true;
            }
        }
        return false;
    }

    /** The one owner of a gated transit's slots. A map that is older than they are has their rows in another. */
    public Shard owner(Transit gated) {
        Placement placement = placement(gated.keyspaceId());
        int slot = gated.slots().first();
        int here = placement.has(slot)
                ? slot
                : placement
                        .mapping
                        .overlaps(gated.slots().mapping())
                        .filter(pair -> pair[1] == slot)
                        .findFirst()
                        .orElseThrow()[0];
        return shard(placement.ownerIds[here]);
    }

    /** This map, with a gated transit's slots on the shard that its gates have named. */
    public ShardMap withOwner(Transit gated, Shard owner) {
        if (owner(gated).equals(owner)) {
            return this;
        }
        int[] ids = placement(gated.keyspaceId()).ownerIds.clone();
        gated.slots().stream().forEach(slot -> ids[slot] = owner.id());
        ShardMap changed = new ShardMap(this, transits);
        changed.placements.put(gated.keyspaceId(), new Placement(placement(gated.keyspaceId()).mapping, ids));
        return changed;
    }

    /**
     * This map's shards and further keyspaces, with the other's mappings, owners and transits. Null if it lacks one of
     * those owners, or if its schema lacks the columns by which the other splits keys.
     */
    public @Nullable ShardMap withOwnersOf(ShardMap other) {
        if (!other.placements.entrySet().stream()
                .allMatch(theirs ->
                        all.list().containsAll(theirs.getValue().owners.list())
                                && !theirs.getValue().mapping.isSplitUnlike(placement(theirs.getKey()).mapping))) {
            return null;
        }
        ShardMap changed = new ShardMap(this, other.transits);
        changed.placements.putAll(other.placements);
        return changed;
    }

    /** The slots that have another owner in the other map, by the ids of the keyspaces that have any. */
    public Map<Integer, SlotSet> differences(ShardMap other) {
        Map<Integer, SlotSet> moved = new HashMap<>();
        placements.forEach((keyspaceId, placement) -> {
            Placement theirs = other.placements.getOrDefault(keyspaceId, placement);
            if (!Arrays.equals(placement.ownerIds, theirs.ownerIds)) {
                moved.put(keyspaceId, placement.unlike(theirs));
            }
        });
        moved.values().removeIf(SlotSet::isEmpty);
        return moved;
    }

    /** The slots whose rows the shard may hold without owning them, by the ids of the keyspaces that have any. */
    public Map<Integer, SlotSet> copiesOn(Shard shard) {
        return transits.isEmpty() ? Map.of() : copies.computeIfAbsent(shard, this::findCopies);
    }

    private Map<Integer, SlotSet> findCopies(Shard shard) {
        Map<Integer, SlotSet> found = new HashMap<>();
        for (Transit transit : transits) {
            int[] ownerIds = placement(transit.keyspaceId()).ownerIds;
            SlotSet unowned = transit.slots()
                    .mapping()
                    .slots(transit.slots().stream().filter(slot -> ownerIds[slot] != shard.id()));
            if (transit.involves(shard) && !unowned.isEmpty()) {
                found.merge(transit.keyspaceId(), unowned, SlotSet::union);
            }
        }
        return Map.copyOf(found);
    }

    /**
     * A map of {@link #INSIDE} and {@link #OUTSIDE}. Routing keys by it tells whether they can be in these slots, and
     * so no second way from a key to its slot is needed.
     */
    public ShardMap divided(int keyspaceId, SlotSet slots) {
        return divisions.computeIfAbsent(new Division(keyspaceId, slots), division -> {
            int[] ids = new int[slots.mapping().slotLimit()];
            Arrays.setAll(ids, slot -> (slots.contains(slot) ? INSIDE : OUTSIDE).id());
            return new ShardMap(
                    epoch,
                    List.of(OUTSIDE, INSIDE),
                    OUTSIDE.id(),
                    Map.of(keyspaceId, ids),
                    Map.of(keyspaceId, slots.mapping()),
                    List.of());
        });
    }

    private Placement placement(int keyspaceId) {
        return placements.getOrDefault(keyspaceId, atHome);
    }

    private ShardSet singleton(int id) {
        ShardSet set = id >= 0 && id < singletonsById.length ? singletonsById[id] : null;
        if (set == null) {
            throw new IllegalArgumentException("no shard has the id " + id + " at epoch " + epoch);
        }
        return set;
    }
}
