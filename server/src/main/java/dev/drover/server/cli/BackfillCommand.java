package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "backfill",
        description = "Update a whole table in small batches. It goes on if this command is stopped. With no options,"
                + " list the backfills.",
        footer = {
            "%nExample:",
            "  drover schema backfill --table orders --set 'cents = total * 100' \\",
            "    --where 'cents IS NULL'"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class BackfillCommand extends RouterCommand {
    private static final String LIST =
            "SELECT id, table_name, assignments, state, rows_seen, rows_changed, message FROM drover.backfills";
    private static final Duration REPORT_EVERY = Duration.ofSeconds(5);

    static final class Start {
        @Option(names = "--table", required = true, description = "A table with a primary key.")
        String table;

        @Option(names = "--set", required = true, paramLabel = "SQL", description = "What follows SET in the UPDATE.")
        String assignments;

        @Option(names = "--where", paramLabel = "SQL", description = "Which rows to change. Default: all.")
        String condition = "true";

        @Option(names = "--batch-rows", paramLabel = "N", description = "Rows in a transaction. Default: 1000.")
        int batchRows = 1000;

        @Option(names = "--rows-per-second", paramLabel = "N", description = "0 is no limit. Default: 5000.")
        int rowsPerSecond = 5000;
    }

    static final class Action {
        @ArgGroup(exclusive = false)
        @Nullable
        Start start;

        @Option(names = "--pause", paramLabel = "ID", description = "Stop one after its last committed batch.")
        @Nullable
        Long pause;

        @Option(names = "--resume", paramLabel = "ID", description = "Go on with one that is paused or has failed.")
        @Nullable
        Long resume;

        @Option(names = "--cancel", paramLabel = "ID", description = "End one for good. Its committed batches stay.")
        @Nullable
        Long cancel;
    }

    @ArgGroup
    Action action = new Action();

    @Override
    int run(AdminSession session) throws InterruptedException {
        Start start = action.start;
        if (start != null) {
            String id = TableNames.onRolesPath(
                    session,
                    "SELECT drover.backfill(?::pg_catalog.regclass, ?, ?, ?, CASE WHEN ? THEN ? END)",
                    start.table,
                    start.assignments,
                    start.condition,
                    start.batchRows,
                    start.rowsPerSecond != 0,
                    start.rowsPerSecond);
            follow(session, Long.parseLong(id));
        } else if (action.resume != null) {
            session.execute("SELECT drover.resume_backfill(?)", action.resume);
            follow(session, action.resume);
        } else {
            if (action.pause != null) {
                session.execute("SELECT drover.pause_backfill(?)", action.pause);
            } else if (action.cancel != null) {
                session.execute("SELECT drover.cancel_backfill(?)", action.cancel);
            }
            List<Map<String, @Nullable Object>> all = Rows.read(session, LIST + " ORDER BY id");
            output.result(all, Output.table("Backfills", all));
        }
        return ExitCode.OK;
    }

    private void follow(AdminSession session, long id) throws InterruptedException {
        long reportAt = System.nanoTime();
        while (true) {
            Map<String, @Nullable Object> now =
                    Rows.read(session, LIST + " WHERE id = ?", id).getFirst();
            String state = String.valueOf(now.get("state"));
            String text = "Backfill %d is %s: %s rows seen, %s changed."
                    .formatted(id, state, now.get("rows_seen"), now.get("rows_changed"));
            if (state.equals("done")) {
                output.result(now, text);
                return;
            } else if (state.equals("failed") || state.equals("paused") || state.equals("cancelled")) {
                throw SqlError.of(
                                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                "backfill " + id
                                        + (state.equals("failed") ? " failed: " + now.get("message") : " was " + state))
                        .with(
                                SqlError.DETAIL,
                                "Its committed batches stay, with " + now.get("rows_changed") + " changed rows.")
                        .with(
                                SqlError.HINT,
                                state.equals("cancelled")
                                        ? null
                                        : "\"drover schema backfill --resume " + id + "\" goes on from there.");
            } else if (System.nanoTime() - reportAt >= 0) {
                output.progress(text + (now.get("message") == null ? "" : " " + Output.printable(now.get("message"))));
                reportAt = System.nanoTime() + REPORT_EVERY.toNanos();
            }
            Thread.sleep(JobWatch.POLL);
        }
    }
}
