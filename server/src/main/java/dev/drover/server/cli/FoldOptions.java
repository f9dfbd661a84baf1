package dev.drover.server.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that moves rows. One that folds slots together has no others. */
class FoldOptions {
    @Option(names = "--dry-run", description = "Change nothing; show the plan and what is in its way.")
    boolean dryRun;

    @Option(names = "--max-rate", paramLabel = "SIZE", description = "Copy at most this much a second, such as 50MB.")
    @Nullable
    String maxRate;
}
