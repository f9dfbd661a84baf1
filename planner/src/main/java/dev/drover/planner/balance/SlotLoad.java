package dev.drover.planner.balance;

/**
 * One slot as it is now.
 *
 * @param cost its share of what is to be evened out, in any unit; above 0, so that empty slots are spread too
 * @param bytes what moving it would copy
 */
public record SlotLoad(int keyspaceId, int slot, int ownerId, double cost, long bytes) {
    public SlotLoad {
        if (!(cost > 0) || Double.isInfinite(cost) || bytes < 0) {
            throw new IllegalArgumentException("slot " + slot + " has cost " + cost + " and " + bytes + " bytes");
        }
    }

    /** One whose cost is its size. */
    public static SlotLoad sized(int keyspaceId, int slot, int ownerId, long bytes) {
        return new SlotLoad(keyspaceId, slot, ownerId, bytes + 1.0, bytes);
    }

    public SlotLoad bySize() {
        return sized(keyspaceId, slot, ownerId, bytes);
    }

    public SlotLoad costing(double otherCost) {
        return new SlotLoad(keyspaceId, slot, ownerId, otherCost, bytes);
    }

    SlotLoad on(int shardId) {
        return new SlotLoad(keyspaceId, slot, shardId, cost, bytes);
    }

    SlotLoad less(double partOfCost, long partOfBytes) {
        return new SlotLoad(keyspaceId, slot, ownerId, cost - partOfCost, bytes - partOfBytes);
    }
}
