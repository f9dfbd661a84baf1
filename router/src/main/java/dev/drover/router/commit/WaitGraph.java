package dev.drover.router.commit;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/** Who waits for whom, over all shards. Every router that sees the same waits picks the same victims. */
final class WaitGraph {
    sealed interface Party {}

    /** A transaction on several shards, which its router has reported. */
    record Reported(UUID router, long id, long startedMillis) implements Party {}

    /** Any other backend: a transaction on one shard, or a client that bypasses the routers. */
    record Local(int shardId, int pid) implements Party {}

    /** {@code since} tells one wait from a later one between the same parties. */
    record Wait(Party waiter, Party holder, int shardId, String since) {}

    private record Visit(Party party, boolean leftFirstShard) {}

    private static final Comparator<Reported> AGE = Comparator.comparingLong(Reported::startedMillis)
            .thenComparing(Reported::router)
            .thenComparingLong(Reported::id);

    private final Map<Party, List<Wait>> waitsOf = new HashMap<>();

    WaitGraph(Collection<Wait> waits) {
        waits.forEach(wait -> waitsOf.computeIfAbsent(wait.waiter(), party -> new ArrayList<>())
                .add(wait));
    }

    /** Whether it is the youngest in a cycle over several shards. A cycle within one shard is that shard's to break. */
    boolean isVictim(Reported candidate) {
        return from(candidate).stream().anyMatch(first -> leadsBack(candidate, first));
    }

    private boolean leadsBack(Reported candidate, Wait first) {
        Set<Visit> seen = new HashSet<>();
        Deque<Visit> open = new ArrayDeque<>(List.of(new Visit(first.holder(), false)));
        while (!open.isEmpty()) {
            Visit visit = open.pop();
            boolean older = !(visit.party() instanceof Reported other) || AGE.compare(other, candidate) < 0;
            if (visit.party().equals(candidate) && visit.leftFirstShard()) {
                return true;
            }
            if (older && seen.add(visit)) {
                for (Wait wait : from(visit.party())) {
                    open.push(new Visit(wait.holder(), visit.leftFirstShard() || wait.shardId() != first.shardId()));
                }
            }
        }
        return false;
    }

    private List<Wait> from(Party party) {
        return waitsOf.getOrDefault(party, List.of());
    }
}
