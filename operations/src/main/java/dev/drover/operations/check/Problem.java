package dev.drover.operations.check;

import java.util.Objects;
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

    static Problem of(
            String problem, @Nullable String shard, String object, @Nullable Long rows, String detail, String remedy) {
        return new Problem(problem, shard, object, rows, detail, remedy, false);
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
