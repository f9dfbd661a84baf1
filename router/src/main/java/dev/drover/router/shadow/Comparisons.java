package dev.drover.router.shadow;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.query.StatementStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How the shadow's answers compared, by role and shape, since they were last taken. One thread uses it. */
public final class Comparisons {
    private static final int MAX_SHAPES = 2_000;

    /** One shape's figures. The times are of the calls that didn't fail, and no text holds a value. */
    public record Line(
            String role,
            String query,
            long calls,
            long different,
            long failed,
            long realNanos,
            long shadowNanos,
            long realMaxNanos,
            long shadowMaxNanos,
            @Nullable String difference) {

        private Line plus(Line later) {
            return new Line(
                    role,
                    query,
                    calls + later.calls,
                    different + later.different,
                    failed + later.failed,
                    realNanos + later.realNanos,
                    shadowNanos + later.shadowNanos,
                    Math.max(realMaxNanos, later.realMaxNanos),
                    Math.max(shadowMaxNanos, later.shadowMaxNanos),
                    later.difference != null ? later.difference : difference);
        }
    }

    private final Map<List<String>, Line> lines = new HashMap<>();

    Comparisons() {}

    void answered(String role, Recorded real, long count, RowDigest.Sum rows, long nanos) {
        String difference = difference(real, count, rows);
        int different = difference == null ? 0 : 1;
        String query = query(role, real.source().shape().key());
        add(new Line(role, query, 1, different, 0, real.nanos(), nanos, real.nanos(), nanos, difference));
    }

    void failed(String role, String shape, SqlError error) {
        // Other messages may quote a row.
        boolean namesOnly = error.is(SqlState.FEATURE_NOT_SUPPORTED) || error.is(SqlState.INSUFFICIENT_PRIVILEGE);
        String difference = "error " + error.code() + (namesOnly ? ": " + error.getMessage() : "");
        add(new Line(role, query(role, shape), 1, 0, 1, 0, 0, 0, 0, difference));
    }

    private static @Nullable String difference(Recorded real, long count, RowDigest.Sum rows) {
        if (count != real.count()) {
            return "rows: " + real.count() + " here, " + count + " in the shadow";
        }
        if (rows.inAnyOrder() != real.rows().inAnyOrder()) {
            return "other values";
        }
        return real.sorted() && rows.inOrder() != real.rows().inOrder() ? "another order" : null;
    }

    private String query(String role, String shape) {
        String query = StatementStatistics.display(shape);
        return lines.size() < MAX_SHAPES || lines.containsKey(List.of(role, query))
                ? query
                : StatementStatistics.OTHER_SHAPES;
    }

    private void add(Line line) {
        lines.merge(List.of(line.role(), line.query()), line, Line::plus);
    }

    List<Line> take() {
        List<Line> taken = List.copyOf(lines.values());
        lines.clear();
        return taken;
    }
}
