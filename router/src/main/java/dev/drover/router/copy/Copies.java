package dev.drover.router.copy;

import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.sql.Utility;
import dev.drover.planner.write.CopyPlan;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import java.util.concurrent.CompletableFuture;

/** Runs a COPY that needs several shards. */
public final class Copies {
    private Copies() {}

    public static CompletableFuture<Outcome> run(Execution execution) {
        Resolution resolution = execution.plan().resolution();
        return Futures.attempt(() -> switch (CopyPlan.of(resolution, (Utility.Copy) resolution.statement())) {
            case CopyPlan.From from -> new CopyFrom(execution, from).run();
            case CopyPlan.To to -> new CopyTo(execution, to).run();
            case CopyPlan.Invalid invalid -> rejection(execution);
        });
    }

    private static CompletableFuture<Outcome> rejection(Execution execution) {
        return execution
                .join(execution.anyShard(), Access.READ)
                .thenCompose(link -> link.copyIn(execution.source().text()))
                .thenApply(copy -> {
                    throw new IllegalStateException("a shard accepted a COPY that the schema rules out");
                });
    }
}
