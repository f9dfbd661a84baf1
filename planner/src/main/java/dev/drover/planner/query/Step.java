package dev.drover.planner.query;

import dev.drover.planner.route.Footprint;
import java.util.List;

/** One way to produce rows. */
public sealed interface Step {
    StepSql sql();

    /** Where SQL that runs once may run. */
    enum Site {
        ANY,
        HOME
    }

    /**
     * Rows that later steps read. Each input of a list runs once, and may read those before it.
     *
     * @param id unique in the plan
     * @param lookupColumns the columns, from 0, that a correlated subquery probes once for each outer row
     */
    record Input(int id, Step step, List<Integer> lookupColumns) {}

    /** Runs on one shard, and reads no input. */
    record Route(StepSql sql, Site site) implements Step {}

    /** Runs on each shard of the footprint, or on any one if that is empty; the results are concatenated. */
    record Scatter(StepSql sql, Footprint footprint) implements Step {}

    /** Runs on one shard, over the inputs. */
    record Finish(List<Input> inputs, StepSql sql, Site site) implements Step {}

    /** Computes the inputs, then sends them to the shards of a {@link Scatter} or a {@link Claim}. */
    record Share(List<Input> inputs, Step body) implements Step {
        @Override
        public StepSql sql() {
            return body.sql();
        }
    }

    /**
     * A locking read with a limit, which locks no more rows than it needs. The next of the {@code candidates} become
     * the batch, {@code locked} runs on their shards and its rows are added to the result, until there are enough.
     * Candidates are listed afresh when they run out. It is always an input of a later step.
     *
     * @param triedId an input of one text column: every earlier batch
     * @param batchId an input of one text column
     * @param candidates a Finish over one Scatter, whose first column is an integer to be replaced with the shard's
     *     id. Its own columns are that id, the text that names a row, and how many rows are wanted in all
     */
    record Claim(int triedId, int batchId, Input candidates, Scatter locked) implements Step {
        @Override
        public StepSql sql() {
            return locked.sql();
        }
    }
}
