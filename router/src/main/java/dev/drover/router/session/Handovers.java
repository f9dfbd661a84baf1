package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.Transit;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one event loop has heard from gates, and the catalog may not say yet. It only tells which shard to ask first: a
 * statement on gated slots always has its answer from a gate.
 */
final class Handovers {
    private final Map<Long, Heard> heard = new HashMap<>();
    private @Nullable ShardMap base;
    private @Nullable ShardMap amended;

    /** @param listed the owner that the catalog gave then */
    private record Heard(long epoch, Shard listed, Shard owner, long term) {}

    /** The catalog's map, with each gated transit's slots where they were last found. */
    ShardMap amend(ShardMap map) {
        if (map.transits().isEmpty()) {
            return map;
        }
        if (map == base && amended != null) {
            return amended;
        }
        heard.keySet().removeIf(id -> map.transits().stream().noneMatch(transit -> transit.id() == id));
        ShardMap result = map;
        for (Transit transit : map.transits()) {
            Heard last = heard.get(transit.id());
            if (last != null && last.epoch == transit.epoch() && last.listed.equals(map.owner(transit))) {
                result = result.withOwner(transit, last.owner);
            }
        }
        base = map;
        amended = result;
        return result;
    }

    void hear(Transit transit, Shard owner, long term) {
        Heard last = heard.get(transit.id());
        if (base == null || !base.transits().contains(transit) || (last != null && last.term > term)) {
            return;
        }
        Heard now = new Heard(transit.epoch(), base.owner(transit), owner, term);
        if (!now.equals(last)) {
            heard.put(transit.id(), now);
            amended = null;
        }
    }
}
