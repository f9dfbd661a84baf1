package dev.drover.planner.placement;

/**
 * One PostgreSQL database of the cluster.
 *
 * @param id small, not negative, and never reused: it indexes arrays
 */
public record Shard(int id, String name) {
    public static final int HOME_ID = 0;

    public Shard {
        if (id < 0) {
            throw new IllegalArgumentException("shard " + name + " has the negative id " + id);
        }
    }
}
