package dev.drover.router.load;

import java.util.HashMap;
import java.util.Map;

/** Keeps a quarter of each of one event loop's pools from any one key, so that other keys find a connection. */
public final class PoolShares {
    /** Each role has pools of its own, and all of a split key's parts on one shard draw on the same. */
    public record User(String role, int shardId, int keyspaceId, String key) {}

    private final Map<User, KeyGate> gates = new HashMap<>();
    private int share;

    public PoolShares(int poolSize) {
        resize(poolSize);
    }

    /** Keys that are at work keep their share until they are idle. */
    public void resize(int poolSize) {
        // A single connection has no part to keep back.
        share = poolSize == 1 ? Integer.MAX_VALUE : poolSize * 3 / 4;
    }

    public KeyGate gate(User user) {
        return gates.computeIfAbsent(user, absent -> new KeyGate(share));
    }

    public void dropIfUnused(User user, KeyGate gate) {
        if (gate.isUnused()) {
            gates.remove(user, gate);
        }
    }
}
