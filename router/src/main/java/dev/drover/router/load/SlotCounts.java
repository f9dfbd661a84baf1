package dev.drover.router.load;

import dev.drover.planner.route.SoleKey;
import java.util.ArrayList;
import java.util.List;

/**
 * A slot's counts, and those of its heaviest keys. A new key takes the place of the lightest and inherits its weight
 * (Space-Saving), so a key with over a quarter of the slot's time is never lost, and no key is overstated.
 */
final class SlotCounts extends Counts {
    private static final int MAX_KEYS = 4;

    final int keyspaceId;
    final int slot;
    final List<KeyCounts> keys = new ArrayList<>(MAX_KEYS);

    SlotCounts(int keyspaceId, int slot) {
        this.keyspaceId = keyspaceId;
        this.slot = slot;
    }

    void addToKey(SoleKey key, Cost cost) {
        KeyCounts counts = placeFor(key);
        counts.add(cost);
        counts.weightNanos += cost.nanos();
    }

    void addWaitToKey(SoleKey key, int table, long waitNanos) {
        KeyCounts counts = placeFor(key);
        counts.lockNanos += waitNanos;
        counts.weightNanos += waitNanos;
        counts.lockedTable = table;
    }

    private KeyCounts placeFor(SoleKey key) {
        int lightest = 0;
        for (int i = 0; i < keys.size(); i++) {
            KeyCounts known = keys.get(i);
            if (known.key.key().equals(key.key())) {
                return known;
            }
            lightest = known.weightNanos < keys.get(lightest).weightNanos ? i : lightest;
        }
        if (keys.size() < MAX_KEYS) {
            keys.add(new KeyCounts(key));
            return keys.getLast();
        }
        KeyCounts taken = keys.get(lightest);
        taken.clear();
        taken.key = key;
        taken.lockedTable = 0;
        return taken;
    }
}
