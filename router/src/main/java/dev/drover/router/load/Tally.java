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
        if (key != null && key.key().length() <= MAX_KEY_CHARS) {
            slot(key).add(key, cost);
        }
    }

    void addLockWait(Shard shard, SoleKey key, int table, long nanos) {
        shard(shard.id()).lockNanos += nanos;
        if (key.key().length() <= MAX_KEY_CHARS) {
            slot(key).addLockWait(key, table, nanos);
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

    private SlotCounts slot(SoleKey key) {
        long id = idOf(key.keyspace().id(), key.slot());
        SlotCounts counts = slots.get(id);
        if (counts == null) {
            counts = new SlotCounts();
            slots.put(id, counts);
        }
        return counts;
    }
}
