package dev.drover.planner.schema;

import dev.drover.planner.placement.Keyspace;

/** Where a relation's rows are. A partition has its root's distribution; a view is {@link Local}, and has no rows. */
public sealed interface Distribution {
    Distribution REFERENCE = new Reference();
    Distribution LOCAL = new Local();

    /** Each row is on the shard that owns its key's slot. */
    record Distributed(Keyspace keyspace, String keyColumn) implements Distribution {}

    /** Every shard has every row. */
    record Reference() implements Distribution {}

    /** The home shard has the rows. */
    record Local() implements Distribution {}
}
