package dev.drover.router.session;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.placement.SlotSet;
import dev.drover.planner.placement.Transit;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Utility;
import java.util.Collection;
import java.util.List;

/** The slots that some work may touch. */
@FunctionalInterface
interface Reach {
    Reach EVERYTHING = (keyspaceId, slots) -> true;

    boolean meets(int keyspaceId, SlotSet slots);

    /** The foreign keys to a reference table act on rows of any key. */
    static Reach of(Run run) {
        if (run.plan().mayWriteReference()) {
            return (keyspaceId, slots) -> run.plan().relations().stream()
                            .flatMap(written -> run.schema().referrers(written).stream())
                            .anyMatch(child ->
                                    child.isDistributed() && child.keyspace().id() == keyspaceId)
                    || sides(run, keyspaceId, slots).contains(ShardMap.INSIDE);
        }
        return (keyspaceId, slots) -> sides(run, keyspaceId, slots).contains(ShardMap.INSIDE);
    }

    static Reach of(Keyspace keyspace, Collection<Integer> touched) {
        return (keyspaceId, slots) ->
                keyspaceId == keyspace.id() && touched.stream().anyMatch(slots::contains);
    }

    /** Where the statement's keys lie: {@link ShardMap#INSIDE} the slots, outside them, both or neither. */
    static ShardSet sides(Run run, int keyspaceId, SlotSet slots) {
        for (Footprint.Part part : run.plan().footprint().parts()) {
            if (part.keyspace().id() == keyspaceId) {
                return part.keys().shards(part.keyspace(), run.map().divided(keyspaceId, slots), run.arguments());
            }
        }
        return ShardSet.ANY;
    }

    /** Whether a statement changes or locks what it reaches. */
    static boolean claims(Plan plan) {
        return plan.mayWrite() || plan.locksRows() || plan.statement() instanceof Utility.Lock;
    }

    /** The gated transits that it meets, in the order of their ids. */
    default List<Transit> gated(ShardMap map) {
        return map.transits().isEmpty()
                ? List.of()
                : map.transits().stream()
                        .filter(transit -> transit.gated() && meets(transit.keyspaceId(), transit.slots()))
                        .toList();
    }
}
