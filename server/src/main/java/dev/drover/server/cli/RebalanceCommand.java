package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "rebalance",
        description = "Even out the shards with the fewest bytes moved, while the application runs. It returns when"
                + " the new owners serve; the moves go on if the command is interrupted.",
        footer = {"%nExamples:", "  drover rebalance --dry-run", "  drover rebalance --by load --max-rate 50MB"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class RebalanceCommand extends RouterCommand {
    enum Measure {
        SIZE,
        LOAD
    }

    @Option(names = "--by", paramLabel = "size|load", description = "What to even out. Default: size.")
    Measure by = Measure.SIZE;

    @Option(
            names = "--period",
            paramLabel = "TIME",
            description = "By load: how far to look back, up to 10min, though never past the last move. Default: 5min.")
    String period = "5min";

    @Mixin
    Rebalancing rebalancing;

    @Override
    int run(AdminSession session) throws InterruptedException {
        rebalancing.run(
                session,
                output,
                "drover.rebalance",
                "by => ?, period => ?::interval",
                by.name().toLowerCase(Locale.ROOT),
                period);
        return ExitCode.OK;
    }
}
