package dev.drover.planner.placement;

/**
 * Slots of a move. Either of its two shards may hold their rows without owning them.
 *
 * @param id the move's, and its gate's on both shards
 * @param gated whether the slots are about to change hands, so that only the gates know their owner
 * @param epoch the one that began this phase
 */
public record Transit(
        long id, int keyspaceId, SlotSet slots, int sourceId, int destinationId, boolean gated, long epoch) {

    public boolean involves(Shard shard) {
        return shard.id() == sourceId || shard.id() == destinationId;
    }

    public int peerOf(Shard shard) {
        return shard.id() == sourceId ? destinationId : sourceId;
    }
}
