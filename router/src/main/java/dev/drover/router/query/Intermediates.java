package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.query.StepSql.Hole;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Request;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The inputs of one run, within their limit on size, and the requests that read them. */
final class Intermediates {
    private final Execution execution;
    private final Program program;
    private final long limitBytes;
    private final Map<Integer, Intermediate> byId = new HashMap<>();
    private long bytes;
    private boolean closed;

    Intermediates(Execution execution, Program program, long limitBytes) {
        this.execution = execution;
        this.program = program;
        this.limitBytes = limitBytes;
    }

    /** The input, which is empty until its stage has run. */
    Intermediate get(int id) {
        return byId.computeIfAbsent(
                id,
                absent -> new Intermediate(
                        program.layout(id), program.lookupColumns(id), new Spool(execution.loop(), this::grow)));
    }

    /** The input, emptied. */
    Intermediate renew(int id) {
        Intermediate old = byId.remove(id);
        if (old != null) {
            old.close();
        }
        return get(id);
    }

    private void grow(long change) {
        if (change > 0 && limitBytes > 0 && bytes + change > limitBytes) {
            throw SqlError.of(
                            SqlState.CONFIGURATION_LIMIT_EXCEEDED,
                            "intermediate results exceed " + FanoutSettings.MAX_INTERMEDIATE_SIZE + " ("
                                    + (limitBytes >> 10) + " kB)")
                    .with(
                            SqlError.HINT,
                            "EXPLAIN shows which rows cross between shards. Select fewer, or raise the limit.");
        }
        bytes += change;
    }

    /** The ids of the stage's inputs that must be sent ahead of its query. */
    List<Integer> large(Stage stage) {
        return stage.inputs().isEmpty()
                ? List.of()
                : stage.inputs().stream()
                        .filter(id -> !get(id).fitsInParameters())
                        .toList();
    }

    long rows(Stage stage) {
        long rows = 0;
        for (int id : stage.inputs()) {
            rows += get(id).spool().rows();
        }
        return rows;
    }

    /** Subqueries for all the stage's inputs that hold whether or not their rows are known. */
    Map<Integer, String> deferred(Stage stage) {
        Map<Integer, String> queries = new HashMap<>();
        stage.inputs().forEach(id -> queries.put(id, get(id).cursorQuery()));
        return queries;
    }

    /** The stage's query. Inputs that have no subquery in {@code placed} follow the client's parameters. */
    Request request(Stage stage, Map<Integer, String> placed, Formats formats) {
        Map<Integer, String> queries = new HashMap<>(placed);
        Parameters parameters = execution.parameters();
        for (int id : stage.inputs()) {
            if (!queries.containsKey(id)) {
                Intermediate input = get(id);
                queries.put(id, input.layout().inline(parameters.count()));
                parameters = input.layout().withArrays(parameters, input.spool().tail());
            }
        }
        String sql = stage.sql().render(execution.source(), hole -> switch (hole) {
            case Hole.Rows rows -> queries.getOrDefault(rows.input(), "");
            case Hole.ColumnType type ->
                program.layout(type.input()).column(type.column()).type();
        });
        return Request.of(sql, parameters, formats);
    }

    /** Stops work that comes after the run has ended. */
    void requireOpen() {
        if (closed) {
            throw SqlError.of(SqlState.QUERY_CANCELED, "the statement has ended");
        }
    }

    void close() {
        closed = true;
        byId.values().forEach(Intermediate::close);
    }
}
