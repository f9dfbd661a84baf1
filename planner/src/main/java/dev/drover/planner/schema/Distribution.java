package dev.drover.planner.schema;

import dev.drover.planner.placement.Keyspace;
import org.jspecify.annotations.Nullable;

/** Where a relation's rows are. A partition has its root's distribution; a view is {@link Local}, and has no rows. */
public sealed interface Distribution {
    Distribution REFERENCE = new Reference();
    Distribution LOCAL = new Local();

    /**
     * Each row is on the shard that owns its slot.
     *
     * @param splitColumn picks among the slots of a split key; without one, the table's rows are in the first
     */
    record Distributed(
            Keyspace keyspace, String keyColumn, @Nullable String splitColumn) implements Distribution {
        public Distributed(Keyspace keyspace, String keyColumn) {
            this(keyspace, keyColumn, null);
        }
    }

    /** Every shard has every row. */
    record Reference() implements Distribution {}

    /** The home shard has the rows. */
    record Local() implements Distribution {}
}
