package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.ShardMap;

/** Code that reads other rows of its row's key finds them at hand only if that key isn't split. */
record WholeKeys(Keyspace keyspace, SqlError ifSplit) implements Footprint.Requirement {
    static WholeKeys forCode(Keyspace keyspace, String what) {
        return new WholeKeys(
                keyspace,
                SqlError.refusal(
                        "run " + what + " for a split key",
                        "It uses rows of the same key that may be on another shard.",
                        "Let it compare the split column too, or undo the split with \"drover tenant rejoin\"."));
    }

    @Override
    public void check(Footprint whole, ShardMap map, Arguments arguments) {
        ShardMap divided = map.divided(keyspace.id(), map.mapping(keyspace).splitSlots());
        for (Footprint.Part part : whole.parts()) {
            if (part.keyspace().equals(keyspace)
                    && part.keys().shards(keyspace, divided, arguments).contains(ShardMap.INSIDE)) {
                throw ifSplit;
            }
        }
    }
}
