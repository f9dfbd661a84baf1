package dev.drover.router.query;

import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.wire.Formats;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** What EXPLAIN gathers from a run: for each stage and shard, the query, its plan there, and the traffic. */
final class Trace {
    static final class Visit {
        final Traffic traffic = new Traffic();
        final List<String> plan = new ArrayList<>();
        String sql = "";
    }

    private final String explain;
    private final Map<Stage, SortedMap<Shard, Visit>> visits = new LinkedHashMap<>();

    /** {@code explain} is the start of the statement that asks a shard for a plan. */
    Trace(String explain) {
        this.explain = explain;
    }

    /** In the order that the stages first ran. */
    Map<Stage, SortedMap<Shard, Visit>> visits() {
        return visits;
    }

    Traffic traffic(Stage stage, Shard shard) {
        return visit(stage, shard).traffic;
    }

    /** Keeps the first plan of a stage that runs more than once. */
    CompletableFuture<?> plan(Stage stage, ShardLink link, Request request) {
        Visit visit = visit(stage, link.shard());
        if (!visit.sql.isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        visit.sql = request.sql();
        return link.rows(Request.of(explain + request.sql(), request.parameters(), Formats.TEXT))
                .thenAccept(rows -> rows.forEach(row -> visit.plan.add(row.text(0))));
    }

    private Visit visit(Stage stage, Shard shard) {
        return visits.computeIfAbsent(stage, absent -> new TreeMap<>(Comparator.comparingInt(Shard::id)))
                .computeIfAbsent(shard, absent -> new Visit());
    }
}
