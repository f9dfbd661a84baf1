package dev.drover.router.ddl;

import dev.drover.router.catalog.JsonSource;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.BlockingExecution;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Carries out the calls of setval that concern more than the home shard's range of a sequence. */
public final class SequenceRequests {
    private static final Request ALLOW =
            Request.of("SELECT pg_catalog.set_config('drover.sequence_requests', '{}', true)");

    private SequenceRequests() {}

    /** Tells drover.setval that {@link #grant} will follow. */
    public static CompletableFuture<?> allow(Execution execution) {
        return execution
                .join(execution.map().home(), Access.READ)
                .thenCompose(home -> home.run(ALLOW, RowSink.DISCARD));
    }

    /** Blocks. */
    public static void grant(BlockingExecution execution) {
        Shards shards = new Shards(execution, execution.execution()::map);
        for (Object request : shards.atHome().read("drover.sequence_requests()", Object[].class)) {
            List<Object> surveys = shards.all().stream()
                    .map(shard -> shards.on(shard)
                            .read("drover.survey_sequence(" + JsonSource.json(request) + ")", Object.class))
                    .toList();
            Object orders = shards.atHome()
                    .read(
                            "drover.grant_sequence_request(" + JsonSource.json(request) + ", "
                                    + JsonSource.json(surveys) + ")",
                            Object.class);
            shards.call(shards.all(), "drover.confine_sequences(" + JsonSource.json(orders) + ")");
        }
    }
}
