package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "drain",
        description = "Move every slot off these shards, and give them no new ones. It returns when the new owners"
                + " serve; the moves go on if the command is interrupted.",
        footer = {
            "%nExamples:",
            "  drover shard drain s3 --dry-run",
            "  drover shard drain s2 s3 s4",
            "  drover shard drain s3 --undo"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShardDrainCommand extends RouterCommand {
    @Parameters(paramLabel = "NAME", arity = "1..*", description = "A shard. It may be the home shard.")
    String[] names;

    @Option(names = "--undo", description = "Let these shards take slots again. This moves nothing.")
    boolean undo;

    @Mixin
    Rebalancing rebalancing;

    @Override
    int run(AdminSession session) throws InterruptedException {
        if (undo) {
            boolean dryRun = rebalancing.options.dryRun;
            session.execute(
                    "SELECT drover." + (dryRun ? "shard_named" : "undrain_shard") + "(n) FROM unnest(?::text[]) n",
                    (Object) names);
            output.result(
                    Map.of("shards", List.of(names), "dry_run", dryRun),
                    String.join(", ", names) + (dryRun ? " would" : " will") + " take slots at the next rebalance.");
        } else {
            rebalancing.run(session, output, "drover.drain_shards", "?::text[]", (Object) names);
        }
        return ExitCode.OK;
    }
}
