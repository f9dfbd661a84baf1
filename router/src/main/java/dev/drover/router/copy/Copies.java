package dev.drover.router.copy;

import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.sql.Utility;
import dev.drover.planner.write.CopyNeeds;
import dev.drover.planner.write.CopyPlan;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.GrantedRights;
import dev.drover.router.exec.Outcome;
import java.util.concurrent.CompletableFuture;

/** Runs a COPY that needs several shards. */
public final class Copies {
    private Copies() {}

    public static CompletableFuture<Outcome> run(Execution execution) {
        Resolution resolution = execution.plan().resolution();
        return Futures.attempt(() -> switch (CopyPlan.of(resolution, (Utility.Copy) resolution.statement())) {
            case CopyPlan.From from -> load(execution, from);
            case CopyPlan.To to -> new CopyTo(execution, to).run();
            case CopyPlan.Invalid invalid -> rejection(execution);
        });
    }

    private static CompletableFuture<Outcome> load(Execution execution, CopyPlan.From plan) {
        CopyNeeds needs = execution.plan().across(execution.source(), CopyNeeds.class, CopyNeeds::of);
        CopyFrom copy = new CopyFrom(execution, plan, needs);
        CopyNeeds.Naming naming = needs.naming();
        return naming == null
                ? copy.run()
                : GrantedRights.ask(execution, execution.anyShard(), naming.rightsSql())
                        .thenCompose(may -> may ? copy.run() : CompletableFuture.failedFuture(naming.otherwise()));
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
