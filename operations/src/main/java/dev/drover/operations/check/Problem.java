package dev.drover.operations.check;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One thing that a check has found.
 *
 * @param shard null if it concerns no single one
 * @param object a table, an index or a keyspace
 */
public record Problem(
        String problem,
        @Nullable String shard,
        String object,
        @Nullable Long rows,
        String detail,
        String remedy,
        boolean repaired) {
    static final String REPAIR = "Run \"drover check --repair\".";

    public static Problem of(
            String problem, @Nullable String shard, String object, @Nullable Long rows, String detail, String remedy) {
        return new Problem(problem, shard, object, rows, detail, remedy, false);
    }

    public static Problem mended(String problem, String shard, String object, String detail) {
        return of(problem, shard, object, null, detail, "").asRepaired();
    }

    /** For people: a heading for each, and indented below it the detail and any remedy. */
    public static List<String> lines(List<Problem> problems) {
        return problems.stream()
                .flatMap(each -> Stream.of(each.heading(), "  " + each.detail, "  " + each.remedy)
                        .limit(each.repaired ? 2 : 3))
                .toList();
    }

    private String heading() {
        return (repaired ? "Repaired " : "Found ") + problem + (rows == null ? "" : " (" + rows + ")") + ": " + object
                + (shard == null ? "" : " on shard " + shard);
    }

    public boolean isUnequalCopy() {
        return problem.equals(PlacedRows.COPY);
    }

    boolean isLike(Problem other) {
        return problem.equals(other.problem) && object.equals(other.object) && Objects.equals(shard, other.shard);
    }

    Problem asRepaired() {
        return new Problem(problem, shard, object, rows, detail, "None is needed now.", true);
    }

    Problem withRemedy(String other) {
        return new Problem(problem, shard, object, rows, detail, other, repaired);
    }
}
