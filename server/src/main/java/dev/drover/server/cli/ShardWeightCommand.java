package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "set-weight",
        description = "Set a shard's share of size and load, for the next rebalance. This moves nothing.",
        footer = {"%nExample, for a server of twice the others' size:", "  drover shard set-weight s4 2"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShardWeightCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "NAME", description = "A shard.")
    String name;

    @Parameters(index = "1", paramLabel = "WEIGHT", description = "From 0.01 to 100. Every shard starts with 1.")
    double weight;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() {
        try (AdminSession session = router.connect()) {
            session.execute("SELECT drover.set_shard_weight(?, ?)", name, weight);
            List<Map<String, @Nullable Object>> weights =
                    Rows.read(session, "SELECT shard, weight FROM drover.shard_weights ORDER BY shard_id");
            output.result(Map.of("weights", weights), Output.table("Weights", weights));
        }
        return ExitCode.OK;
    }
}
