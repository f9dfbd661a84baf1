package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "set",
        description = "Change a shard's weight, or how routers treat it.",
        footer = {"%nExample:", "  drover shard set s2 --connection-budget 200 --failover-hold 30s"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShardSetCommand extends RouterCommand {
    @Parameters(paramLabel = "NAME", description = "The shard's name.")
    String name;

    @Option(
            names = "--connection-budget",
            paramLabel = "N",
            description = "The most pooled connections to its primary, of all routers together; 0 for no budget.")
    @Nullable
    Integer budget;

    @Option(
            names = "--failover-hold",
            paramLabel = "TIME",
            description = "How long new work waits for a primary when there is none, such as 30s.")
    @Nullable
    String hold;

    @Option(
            names = "--weight",
            paramLabel = "W",
            description = "Its share of size and load in a rebalance, from 0.01 to 100. Every shard starts with 1.")
    @Nullable
    Double weight;

    @Override
    int run(AdminSession session) {
        session.script("BEGIN");
        session.execute("SELECT drover.shard_named(?)", name);
        if (budget != null) {
            session.execute("SELECT drover.set_connection_budget(?, ?)", name, budget);
        }
        if (hold != null) {
            session.execute("SELECT drover.set_failover_hold(?, ?::interval)", name, hold);
        }
        if (weight != null) {
            session.execute("SELECT drover.set_shard_weight(?, ?)", name, weight);
        }
        session.script("COMMIT");
        List<Map<String, @Nullable Object>> rows = Rows.read(
                session,
                "SELECT shard, connection_budget, failover_hold, weight"
                        + " FROM drover.primaries JOIN drover.shard_weights USING (shard) WHERE shard = ?",
                name);
        output.result(rows.getFirst(), Output.table("Settings", rows));
        return ExitCode.OK;
    }
}
