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
        name = "remove",
        description =
                "Take a drained shard out of the cluster. Its moves can then no longer be rolled back. Its database"
                        + " keeps your schema, and loses Drover's and its copies of the reference tables.",
        footer = {"%nExample:", "  drover shard drain s3 && drover shard remove s3"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShardRemoveCommand extends RouterCommand {
    private static final String OPEN_MOVES = """
            SELECT id FROM drover.moves
            WHERE finished_at IS NULL AND NOT dry_run AND ? IN (source, target) AND NOT hold_cleanup
              AND (state = 'serving' OR step = 'cleaning up')
            ORDER BY id""";

    @Parameters(paramLabel = "NAME", description = "A shard that owns no slots.")
    String name;

    @Option(names = "--dry-run", description = "Change nothing; check that the shard is drained.")
    boolean dryRun;

    @Mixin
    Question question;

    @Override
    int run(AdminSession session) throws InterruptedException {
        session.execute("SELECT drover.require_removable(?)", name);
        List<String> moves = session.column(OPEN_MOVES, name);
        String consequence = "Shard " + name + " would leave the cluster"
                + (moves.isEmpty()
                        ? "."
                        : ", and the rollback window of these moves would end: " + String.join(", ", moves) + ".");
        if (!dryRun) {
            question.require(consequence);
            remove(session, name, output);
        }
        output.result(
                Map.of(
                        "shard",
                        name,
                        "dry_run",
                        dryRun,
                        "finished_moves",
                        moves.stream().map(Long::valueOf).toList()),
                dryRun ? consequence + " Nothing was changed." : "Removed shard " + name + ".");
        return ExitCode.OK;
    }

    static void remove(AdminSession session, String name, Output output) throws InterruptedException {
        List<String> moves = session.column(OPEN_MOVES, name);
        for (String move : moves) {
            MovesCommand.finishUnlessEnded(session, Long.parseLong(move));
        }
        new MoveWatch(session, output).follow(moves, MoveWatch.ENDED);
        JobWatch.follow(session, session.number("SELECT drover.remove_shard(?)", name), output);
    }
}
