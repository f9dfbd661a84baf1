package dev.drover.router.load;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.route.SoleKey;
import io.netty.util.collection.IntObjectHashMap;
import io.netty.util.collection.LongObjectHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The load of a few seconds, counted by one thread. Its size depends on the number of slots, not of keys. */
public final class Tally {
    /** A longer key counts towards its shard alone. */
    private static final int MAX_KEY_CHARS = 256;

    final IntObjectHashMap<ShardCounts> shards = new IntObjectHashMap<>();
    /** By {@link #idOf}. */
    final LongObjectHashMap<SlotCounts> slots = new LongObjectHashMap<>();
    /** Statements, by how many shards they touched. */
    final long[] widths = new long[LoadTotals.MAX_WIDTH + 1];

    /** A statement over several shards counts in full on each, as each was at work for that long. */
    public void add(ShardSet touched, @Nullable SoleKey key, Cost cost) {
        List<Shard> list = touched.list();
        widths[Math.min(list.size(), LoadTotals.MAX_WIDTH)]++;
        for (int i = 0; i < list.size(); i++) {
            shard(list.get(i).id()).add(cost, list.size() > 1);
        }
        if (key == null || key.key().length() > MAX_KEY_CHARS) {
            return;
        }
        if (key.parts() == 1) {
            SlotCounts slot = slot(key, 0);
            slot.add(cost);
            slot.addToKey(key, cost);
        } else {
            addToParts(key, cost, list.size());
        }
    }

    /** The time of all its shards is the key's, and is dealt evenly to the parts, so that slots add up to shards. */
    private void addToParts(SoleKey key, Cost cost, int shardCount) {
        long nanos = cost.nanos() * shardCount;
        int parts = key.parts();
        Cost share = new Cost(cost.writes(), cost.failed(), nanos / parts, cost.rows() / parts, cost.bytes() / parts);
        for (int part = 0; part < parts; part++) {
            slot(key, part).add(share);
        }
        slot(key, 0).addToKey(key, new Cost(cost.writes(), cost.failed(), nanos, cost.rows(), cost.bytes()));
    }

    void addLockWait(Shard shard, SoleKey key, int table, long nanos) {
        shard(shard.id()).lockNanos += nanos;
        if (key.key().length() <= MAX_KEY_CHARS) {
            for (int part = 0; part < key.parts(); part++) {
                slot(key, part).lockNanos += nanos / key.parts();
            }
            slot(key, 0).addWaitToKey(key, table, nanos);
        }
    }

    private ShardCounts shard(int id) {
        ShardCounts counts = shards.get(id);
        if (counts == null) {
            counts = new ShardCounts();
            shards.put(id, counts);
        }
        return counts;
    }

    /**
     * The map hashes by XOR of the two halves, and probes linearly. Unless they are scattered, a second keyspace's slots
     * land among the first's, and each look-up walks past thousands. An odd factor keeps the ids distinct.
     */
    static long idOf(int keyspace, int slot) {
        return ((long) keyspace << Integer.SIZE | slot) * 0x9E3779B97F4A7C15L;
    }

    private SlotCounts slot(SoleKey key, int part) {
        long id = idOf(key.keyspace().id(), key.slot() + part);
        SlotCounts counts = slots.get(id);
        if (counts == null) {
            counts = new SlotCounts(key.keyspace().id(), key.slot() + part);
            slots.put(id, counts);
        }
        return counts;
    }
}
