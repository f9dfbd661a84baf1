package dev.drover.router.query;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Source;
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

        CompletableFuture<?> explain(String explain, ShardLink link, Request request) {
            sql = request.sql();
            return link.rows(Request.of(explain + sql, request.parameters(), Formats.TEXT))
                    .thenAccept(rows -> rows.forEach(row -> plan.add(row.text(0))));
        }
    }

    private final String explain;
    private final Map<Stage, SortedMap<Shard, Visit>> visits = new LinkedHashMap<>();

    /** {@code explain} is the start of the statement that asks a shard for a plan. */
    Trace(String explain) {
        this.explain = explain;
    }

    /** In the order that the stages first ran. */
    List<PlanReport.Section> sections(Source source) {
        List<PlanReport.Section> sections = new ArrayList<>();
        visits.forEach((stage, byShard) -> sections.add(new PlanReport.Section(
                stage.kind(),
                stage.id() == Stage.RESULT ? "result" : "input" + stage.id(),
                stage.sql().describe(source),
                true,
                !stage.inputs().isEmpty(),
                byShard)));
        return sections;
    }

    Traffic traffic(Stage stage, Shard shard) {
        return visit(stage, shard).traffic;
    }

    /** Keeps the first plan of a stage that runs more than once. */
    CompletableFuture<?> plan(Stage stage, ShardLink link, Request request) {
        Visit visit = visit(stage, link.shard());
        return visit.sql.isEmpty() ? visit.explain(explain, link, request) : CompletableFuture.completedFuture(null);
    }

    static SortedMap<Shard, Visit> noVisits() {
        return new TreeMap<>(Comparator.comparingInt(Shard::id));
    }

    private Visit visit(Stage stage, Shard shard) {
        return visits.computeIfAbsent(stage, absent -> noVisits()).computeIfAbsent(shard, absent -> new Visit());
    }
}
