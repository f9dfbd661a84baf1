package dev.drover.router.exec;

import dev.drover.planner.placement.Shard;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Runs the parts of one write so that they see no half of a commit, and lock rows one shard after another. */
public interface WriteTurns {
    /**
     * Completes when every part has run.
     *
     * @param statement makes a shard's part, given an expression that it must evaluate before it touches a row
     * @param execute starts a bound part at once, and completes when its writing is done
     */
    CompletableFuture<Void> take(
            BiFunction<Shard, String, Request> statement, Function<RowSource, CompletableFuture<Void>> execute);
}
