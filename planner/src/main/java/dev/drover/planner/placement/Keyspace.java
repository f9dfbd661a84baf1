package dev.drover.planner.placement;

/**
 * Tables that share a key, and therefore a placement.
 *
 * @param id small, not negative, and never reused: it indexes arrays
 */
public record Keyspace(int id, String name, KeyType keyType) {}
