package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that starts moves. */
final class MoveOptions extends FoldOptions {
    private static final String ARGUMENTS = "dry_run => ?, cut_off_clients => ?, hold_cleanup => ?,"
            + " rollback_window => ?::interval, max_bytes_per_second => pg_catalog.pg_size_bytes(?::text)";

    @Option(
            names = "--cut-off-clients",
            description = "Make a first move even though clients are connected to the home shard directly.")
    boolean cutOffClients;

    @Option(
            names = "--rollback-window",
            paramLabel = "TIME",
            description = "How long a move can be rolled back, such as 10min or 0. Default: 1h.")
    String rollbackWindow = "1h";

    @Option(names = "--hold-cleanup", description = "Keep the rows on their old shard until \"drover moves release\".")
    boolean holdCleanup;

    /** Calls a function with these options after its own arguments, and returns the ids that it gives. */
    List<String> call(AdminSession session, String function, String placeholders, @Nullable Object... own) {
        List<@Nullable Object> arguments = new ArrayList<>();
        Collections.addAll(arguments, own);
        Collections.addAll(arguments, dryRun, cutOffClients, holdCleanup, rollbackWindow);
        arguments.add(maxRate);
        return session.column("SELECT " + function + "(" + placeholders + ", " + ARGUMENTS + ")", arguments.toArray());
    }
}
