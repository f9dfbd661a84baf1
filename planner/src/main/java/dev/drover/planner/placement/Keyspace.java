package dev.drover.planner.placement;

/**
 * Tables that share a key, and therefore a placement.
 *
 * @param id small, not negative, and never reused: it indexes arrays
 * @param ranged whether neighbouring keys share a slot, rather than those of one hash
 * @param split whether some key's rows may be in several slots, so that equal keys don't prove one shard
 */
public record Keyspace(int id, String name, KeyType keyType, boolean ranged, boolean split) {
    /** One that is hashed, and keeps each key's rows together. */
    public Keyspace(int id, String name, KeyType keyType) {
        this(id, name, keyType, false, false);
    }
}
