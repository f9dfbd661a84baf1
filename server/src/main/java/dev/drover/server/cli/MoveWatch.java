package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Follows moves and shows their progress: as a bar on a terminal, and as plain lines elsewhere. */
final class MoveWatch {
    static final String SERVING = "state IN ('serving', 'done')";
    static final String ENDED = "finished_at IS NOT NULL";

    private static final Duration LINE_PERIOD = Duration.ofSeconds(5);
    private static final int BAR_WIDTH = 20;

    private final AdminSession session;
    private final Output output;
    private final boolean drawsBar = Terminal.showsProgress();
    private final Set<String> said = new HashSet<>();
    private String lastStep = "";
    private long lastLineNanos;

    private record Move(
            long id,
            String route,
            String state,
            String step,
            boolean reached,
            boolean ended,
            long rowsCopied,
            long bytesCopied,
            long bytesTotal,
            @Nullable Long lagBytes,
            @Nullable String timeLeft,
            @Nullable String message,
            List<String> warnings,
            @Nullable String code,
            @Nullable String detail,
            @Nullable String hint) {

        SqlError failure() {
            String end = state.equals("failed") ? "failed" : state.equals("done") ? "has ended" : "was " + state;
            return JobWatch.error(
                    code, "move " + id + " " + end + (message == null ? "" : ": " + message), detail, hint);
        }

        String describe() {
            StringJoiner text = new StringJoiner(", ", "Move " + id + ", " + route + ": ", "").add(step);
            if (bytesCopied > 0) {
                text.add(rowsCopied + " rows")
                        .add(Output.size(bytesCopied) + " of " + Output.size(Math.max(bytesCopied, bytesTotal)));
            }
            Optional.ofNullable(lagBytes).ifPresent(lag -> text.add("lag " + Output.size(lag)));
            Optional.ofNullable(timeLeft).ifPresent(left -> text.add(left + " left"));
            return text.toString();
        }
    }

    MoveWatch(AdminSession session, Output output) {
        this.session = session;
        this.output = output;
    }

    /**
     * Returns when every move has met the condition, and fails as soon as one has ended without meeting it.
     *
     * @param goal a condition on a row of {@code drover.moves}
     */
    void follow(List<String> ids, String goal) throws InterruptedException {
        try {
            while (true) {
                List<Move> moves = Rows.as(Move[].class, session, query(goal), array(ids));
                moves.forEach(this::sayWhatIsNew);
                List<Move> pending =
                        moves.stream().filter(move -> !move.reached()).toList();
                if (pending.isEmpty()) {
                    return;
                }
                // Moves behind one that fails are cancelled, and may end before it has cleaned up.
                if (pending.getFirst().ended()) {
                    throw pending.getFirst().failure();
                }
                show(pending.getFirst(), moves.size() - pending.size(), moves.size());
                Thread.sleep(JobWatch.POLL);
            }
        } finally {
            redraw("");
        }
    }

    List<Map<String, @Nullable Object>> rows(String columns, List<String> ids) {
        return Rows.read(
                session,
                "SELECT " + columns + " FROM drover.moves WHERE id = ANY (?::bigint[]) ORDER BY id",
                array(ids));
    }

    private static String array(List<String> ids) {
        return "{" + String.join(",", ids) + "}";
    }

    private void sayWhatIsNew(Move move) {
        move.warnings().forEach(warning -> sayOnce("warning: " + warning));
        if (move.message() != null && !move.ended()) {
            sayOnce("Move " + move.id() + ": " + move.message());
        }
    }

    private void sayOnce(String line) {
        if (said.add(line.replaceAll("\\d+", ""))) {
            redraw("");
            output.progress(line);
        }
    }

    private void show(Move move, int done, int all) {
        String line = (all > 1 ? "(" + (done + 1) + "/" + all + ") " : "") + move.describe();
        String step = move.id() + move.step();
        if (drawsBar) {
            double copied = Math.min(1, move.bytesCopied() / (move.bytesTotal() + 1.0));
            int filled = (int) (BAR_WIDTH * (done + copied) / all);
            redraw("[" + "#".repeat(filled) + "-".repeat(BAR_WIDTH - filled) + "] " + line);
        } else if (!step.equals(lastStep) || System.nanoTime() - lastLineNanos > LINE_PERIOD.toNanos()) {
            output.progress(line);
            lastStep = step;
            lastLineNanos = System.nanoTime();
        }
    }

    private void redraw(String line) {
        if (drawsBar) {
            output.command.commandLine().getErr().append(inPlace(line)).flush();
        }
    }

    private static String query(String goal) {
        return """
            SELECT id, format('%%s from %%s to %%s', keyspace, source, target) AS route, state, step, (%s) IS TRUE AS reached,
                   finished_at IS NOT NULL AS ended, rows_copied AS "rowsCopied", bytes_copied AS "bytesCopied",
                   coalesce(bytes_total, 0) AS "bytesTotal", lag_bytes AS "lagBytes",
                   date_trunc('second', time_left) AS "timeLeft", message, warnings, error_code AS code,
                   error_detail AS detail, error_hint AS hint
            FROM drover.moves WHERE id = ANY (?::bigint[]) ORDER BY id""".formatted(goal);
    }

    /** Back to the start of the line, erase it, and cut a long line short rather than wrap it. */
    private static String inPlace(String line) {
        return "\r\033[K\033[?7l%s\033[?7h".formatted(line);
    }
}
