package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Utility;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/** Finds statements that take a ctid to name one row, which it does only within a shard. */
public final class RowPlaces {
    private RowPlaces() {}

    public static SqlError refusal() {
        return SqlError.refusal(
                "tell rows apart by ctid over several shards",
                "Rows on different shards have the same ctid.",
                "Use the primary key, or confine the statement to one key.");
    }

    /**
     * Whether a distributed table's ctid is anything but counted, noted on its shard, compared along with its key, or shown to the client.
     *
     * @param outermost false for a view, whose columns may be put to any use
     */
    static boolean areCompared(Resolution resolution, boolean outermost) {
        List<Expr.Column> places = resolution.statement().findAll(Expr.Column.class).stream()
                .filter(column -> isPlace(resolution.binding(column)))
                .toList();
        if (places.isEmpty()) {
            return false;
        }
        Set<Expr> harmless = Collections.newSetFromMap(new IdentityHashMap<>());
        harmless.addAll(new SameRow(resolution).keyed());
        if (outermost) {
            shown(resolution.statement(), resolution).forEach(target -> harmless.add(target.value()));
        }
        resolution.statement().findAll(Expr.Call.class).stream()
                .filter(call -> (call.name().name().equals("count") && !call.distinct()) || needsOwnShard(call))
                .forEach(call -> harmless.addAll(call.args()));
        return !harmless.containsAll(places);
    }

    /** Whether it names or tests a row's place, on that row's shard. */
    public static boolean needsOwnShard(Expr.Call call) {
        return isDrovers(call, "place_of") || testsWritten(call);
    }

    /** Whether it asks if a statement has written a row, which only the row's own shard can answer. */
    public static boolean testsWritten(Expr.Call call) {
        return isDrovers(call, "was_written") || isDrovers(call, "was_written_at");
    }

    private static boolean isDrovers(Expr.Call call, String name) {
        return "drover".equals(call.name().schema()) && call.name().name().equals(name);
    }

    static boolean isPlace(Binding binding) {
        if (!(binding instanceof Binding.SystemColumn column) || !column.name().equals("ctid")) {
            return false;
        }
        Relation table = column.range().relation();
        return table != null && table.isDistributed();
    }

    static List<Part.Target> shown(Statement statement, Resolution resolution) {
        return switch (statement) {
            case Utility.Explain explain -> shown(explain.statement(), resolution);
            case Dml dml -> dml.returning().targets().items();
            case Query query
            when query.body() instanceof Query.Select select
                    && !(select.distinct().isPresent()
                            && select.distinct().items().isEmpty())
                    && !mayGroupByOutputs(select, resolution) ->
                select.targets().items();
            default -> List.of();
        };
    }

    /** Whether GROUP BY or DISTINCT ON may make one row of those that agree in only some of the outputs. */
    static boolean mayGroupByOutputs(Query.Select select, Resolution resolution) {
        return select.groupBy().isPresent()
                || select.distinct().items().stream().anyMatch(key -> outputNamedBy(key, resolution) >= 0);
    }

    /** The output, counted from 0, that a key of ORDER BY or DISTINCT ON stands for, or -1. */
    static int outputNamedBy(Expr key, Resolution resolution) {
        if (key instanceof Expr.Column column && resolution.binding(column) instanceof Binding.OutputColumn output) {
            return output.index();
        }
        return key instanceof Expr.Ordinal ordinal ? ordinal.position() - 1 : -1;
    }
}
