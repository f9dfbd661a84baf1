package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What rebalance and shard drain share: their options, and following the plan and then its moves. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class Rebalancing {
    private static final String STEPS = """
            SELECT move_id AS move, keyspace, slots, key, source, target, bytes FROM drover.rebalance_steps
            WHERE rebalance_id = ? ORDER BY position""";
    private static final String SIZES = """
            SELECT s.* FROM drover.rebalances,
                json_to_recordset(shards) s (shard text, bytes_before bigint, bytes_after bigint,
                    load_before float8, load_after float8) WHERE id = ?""";

    @Option(
            names = "--max-move-size",
            paramLabel = "SIZE",
            description = "The most that one move of the series copies. Default: 8GB.")
    String maxMoveSize = "8GB";

    @Mixin
    MoveOptions options;

    /** Calls a function with these options after its own arguments. */
    void run(AdminSession session, Output output, String function, String placeholders, Object... own)
            throws InterruptedException {
        long id = Long.parseLong(options.call(
                        session,
                        function,
                        placeholders + ", max_move_bytes => pg_catalog.pg_size_bytes(?::text)",
                        Stream.concat(Stream.of(own), Stream.of(maxMoveSize)).toArray())
                .getFirst());
        JobWatch.follow(session, id, output);
        List<String> moves = session.column("SELECT move_id FROM drover.rebalance_steps WHERE rebalance_id = ?", id);
        if (!moves.isEmpty()) {
            output.progress(moves.size() + (moves.size() == 1 ? " move is" : " moves are")
                    + " in line, and will run even if this command is interrupted.");
        }
        new MoveWatch(session, output).follow(moves, MoveWatch.SERVING);
        List<Map<String, @Nullable Object>> steps = Rows.read(session, STEPS, id);
        List<Map<String, @Nullable Object>> sizes = Rows.read(session, SIZES, id);
        List<String> obstacles =
                session.column("SELECT json_array_elements_text(obstacles) FROM drover.rebalances WHERE id = ?", id);
        String message = String.join("", session.column("SELECT message FROM drover.rebalances WHERE id = ?", id));
        if (options.dryRun) {
            steps.forEach(step -> step.remove("move"));
        }
        String text = steps.isEmpty()
                ? (message.isEmpty() ? "Nothing needs to move.\n" : "")
                : Output.table(options.dryRun ? "Plan" : "Moved", Rows.withoutEmptyColumns(steps));
        output.result(
                Map.of(
                        "id",
                        id,
                        "dry_run",
                        options.dryRun,
                        "moves",
                        steps,
                        "shards",
                        sizes,
                        "obstacles",
                        obstacles,
                        "message",
                        message),
                text + (message.isEmpty() ? "" : Output.printable(message) + "\n") + "\n"
                        + Output.table(
                                "Shards, by the rows of their distributed tables", Rows.withoutEmptyColumns(sizes))
                        + (options.dryRun ? verdict(obstacles) : ""));
    }

    /** The end of a dry run's text. */
    static String verdict(List<String> obstacles) {
        return (obstacles.isEmpty()
                        ? ""
                        : "\nIn the way:\n" + String.join("\n", obstacles).indent(2)) + "\nNothing was changed.";
    }
}
