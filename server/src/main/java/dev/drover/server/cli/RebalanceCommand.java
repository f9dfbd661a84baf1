package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "rebalance",
        description = "Even out the shards with the fewest bytes moved, while the application runs. It returns when"
                + " the new owners serve; the moves go on if the command is interrupted.",
        footer = {"%nExamples:", "  drover rebalance --dry-run", "  drover rebalance --max-rate 50MB"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class RebalanceCommand implements Callable<Integer> {
    enum Measure {
        SIZE
    }

    @Option(names = "--by", paramLabel = "size", description = "What to even out. Default: size.")
    Measure by = Measure.SIZE;

    @Mixin
    Rebalancing rebalancing;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        try (AdminSession session = router.connect()) {
            rebalancing.run(session, output, null);
        }
        return ExitCode.OK;
    }
}
