package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.Transit;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The placement that goes with a transaction's snapshots. It reads by it to its end, wherever the slots have gone. */
final class KeptMap {
    /** An owner outranks a shard that isn't one, and a later term an earlier. */
    private static final Comparator<Gate.Answer> AUTHORITY =
            Comparator.comparing(Gate.Answer::owns).thenComparingLong(Gate.Answer::term);

    /** Whether gates have confirmed it. */
    boolean settled;

    private ShardMap map;

    KeptMap(ShardMap map) {
        this.map = map;
    }

    static SqlError moved() {
        return SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not serialize access due to a concurrent move")
                .with(SqlError.DETAIL, "Rows that the statement needs have changed shards since the transaction began.")
                .with(SqlError.HINT, "The transaction might succeed if retried.");
    }

    /** The kept owners, among today's shards and keyspaces. */
    ShardMap within(ShardMap current) {
        ShardMap kept = current == map ? map : current.withOwnersOf(map);
        if (kept == null) {
            throw moved();
        }
        return kept;
    }

    boolean is(ShardMap other) {
        return map == other;
    }

    void assign(Transit gated, Shard owner) {
        map = map.withOwner(gated, owner);
    }

    List<Transit> gated() {
        return Reach.EVERYTHING.gated(map);
    }

    /** Fails if slots within reach have another owner by now. */
    void requireUnmoved(Reach reach, ShardMap current) {
        if (current != map
                && map.differences(current).entrySet().stream()
                        .anyMatch(moved -> reach.meets(moved.getKey(), moved.getValue()))) {
            throw moved();
        }
    }

    /**
     * Gives each gated slot one owner, by what the gates say in the transaction's own snapshots. Those may lie on both
     * sides of a cutover. If neither shard owns the slots in its snapshot, the one that gave them away has all their rows.
     */
    CompletableFuture<?> settleIn(Run run, Set<Shard> snapshots) {
        return Futures.all(gated().stream()
                .map(transit -> Futures.all(snapshots.stream()
                                .filter(transit::involves)
                                .map(shard ->
                                        run.join(shard, Access.READ).thenCompose(link -> Gate.look(link, transit)))
                                .toList())
                        .thenAccept(answers -> answers.stream().max(AUTHORITY).ifPresent(best -> {
                            boolean here = best.owns() || answers.size() > 1;
                            assign(transit, here ? best.shard() : map.shard(transit.peerOf(best.shard())));
                        })))
                .toList());
    }
}
