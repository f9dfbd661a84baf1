package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

@Command(
        name = "moves",
        description = {
            "List the unfinished moves and the latest 20 others, or act on one.",
            "  cancel    stop it before its cutover, and the rest of its rebalance",
            "  rollback  give the slots back, with the writes made since",
            "  finish    end its rollback window, and delete the old shard's rows",
            "  hold      keep the old shard's rows, and release lets them go",
            "  throttle  change its --max-rate; without one, lift the limit"
        },
        footer = {
            "%nExamples:",
            "  drover moves",
            "  drover moves rollback 12",
            "  drover moves throttle 12 --max-rate 10MB"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class MovesCommand extends RouterCommand {
    private static final String LISTED = """
            SELECT id FROM drover.moves WHERE NOT dry_run AND (finished_at IS NULL OR id IN (
                SELECT id FROM drover.moves WHERE NOT dry_run AND finished_at IS NOT NULL ORDER BY finished_at DESC LIMIT 20))""";
    private static final String COLUMNS = """
            id, keyspace, slots, source, target,
            state, CASE WHEN finished_at IS NULL THEN step END AS step, rows_copied, bytes_copied, lag_bytes,
            date_trunc('second', time_left) AS time_left, date_trunc('second', rollback_until) AS rollback_until, message""";

    enum Action {
        CANCEL("state = 'cancelled'"),
        ROLLBACK("(owner = source AND cut_over_at IS NOT NULL) OR step = 'held'"),
        FINISH("state = 'done' OR step = 'held'"),
        HOLD("true"),
        RELEASE("true"),
        THROTTLE("true");

        /** The condition on the move's row for which the command waits. */
        private final String goal;

        Action(String goal) {
            this.goal = goal;
        }
    }

    @Parameters(index = "0", arity = "0..1", paramLabel = "ACTION", description = "One of those above.")
    @Nullable
    Action action;

    @Parameters(index = "1", arity = "0..1", paramLabel = "ID", description = "The move, as the list shows it.")
    @Nullable
    Long id;

    @Option(names = "--max-rate", paramLabel = "SIZE", description = "For throttle: the most to copy a second.")
    @Nullable
    String maxRate;

    @Option(names = "--dry-run", description = "Change nothing; check that the action is possible now.")
    boolean dryRun;

    @Mixin
    Question question;

    @Override
    void checkUsage() {
        if (action != null && id == null) {
            throw new ParameterException(
                    output.command.commandLine(), "name the move by its id; \"drover moves\" lists them");
        } else if (maxRate != null && action != Action.THROTTLE) {
            throw new ParameterException(output.command.commandLine(), "--max-rate goes with throttle");
        }
    }

    @Override
    int run(AdminSession session) throws InterruptedException {
        MoveWatch watch = new MoveWatch(session, output);
        List<String> ids = id == null ? session.column(LISTED) : List.of(id.toString());
        if (action != null) {
            session.script("BEGIN");
            request(session, action);
            session.script("ROLLBACK");
            if (!dryRun) {
                ask(action);
                request(session, action);
                watch.follow(ids, action.goal);
                if (action == Action.ROLLBACK
                        && session.isTrue("(SELECT step = 'held' FROM drover.moves WHERE id = ?)", id)) {
                    throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "move " + id + " could not be rolled back");
                }
            }
        }
        output.result(
                Map.of("moves", watch.rows("*", ids)),
                Output.table("Moves", watch.rows(COLUMNS, ids)) + (dryRun ? "\nNothing was changed." : ""));
        return ExitCode.OK;
    }

    /** A window may end by itself at any moment. */
    static void finishUnlessEnded(AdminSession session, long move) {
        try {
            session.execute("SELECT drover.finish_move(?)", move);
        } catch (SqlError e) {
            if (!session.isTrue(
                    "EXISTS (SELECT FROM drover.moves WHERE id = ? AND (finished_at IS NOT NULL OR step = 'cleaning up'))",
                    move)) {
                throw e;
            }
        }
    }

    private void request(AdminSession session, Action asked) {
        long move = Objects.requireNonNull(id);
        if (asked == Action.THROTTLE) {
            session.execute("SELECT drover.throttle_move(?, pg_size_bytes(?::text))", move, maxRate);
        } else {
            session.execute("SELECT drover." + asked.name().toLowerCase(Locale.ROOT) + "_move(?)", move);
        }
    }

    private void ask(Action asked) {
        switch (asked) {
            case CANCEL -> question.require("What move " + id + " has copied will be deleted.");
            case FINISH ->
                question.require(
                        "Move " + id + " can then no longer be rolled back, and the old shard's rows will go.");
            case RELEASE -> question.require("The rows that move " + id + " has left on the old shard will go.");
            case ROLLBACK, HOLD, THROTTLE -> {}
        }
    }
}
