package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Follows a job to its end, and prints each step. */
final class JobWatch {
    static final Duration POLL = Duration.ofMillis(100);

    private static final String PROGRESS = """
            SELECT state, coalesce(step, CASE WHEN state = 'waiting' AND requested_at < now() - interval '2 s'
                       THEN 'Waiting for earlier jobs' END) AS step,
                   error_code AS code, error_message AS message, error_detail AS detail, error_hint AS hint
            FROM drover.jobs WHERE id = ?""";

    private record Progress(
            String state,
            @Nullable String step,
            @Nullable String code,
            @Nullable String message,
            @Nullable String detail,
            @Nullable String hint) {}

    private JobWatch() {}

    /** Fails with the job's error, if it has one. */
    static void follow(AdminSession session, long job, Output output) throws InterruptedException {
        follow(session, job, output::step);
    }

    private static String follow(AdminSession session, long job, Consumer<String> steps) throws InterruptedException {
        String shown = null;
        while (true) {
            Progress progress =
                    Rows.as(Progress[].class, session, PROGRESS, job).getFirst();
            if (progress.step() != null && !progress.step().equals(shown)) {
                shown = progress.step();
                steps.accept(shown);
            }
            if (progress.state().equals("done")) {
                return Objects.requireNonNullElse(progress.step(), "");
            } else if (progress.state().equals("failed")) {
                throw error(progress.code(), String.valueOf(progress.message()), progress.detail(), progress.hint());
            }
            Thread.sleep(POLL);
        }
    }

    /** For a job whose last step is its report: waits quietly, and returns that report's lines. */
    static List<String> report(AdminSession session, long job) throws InterruptedException {
        return follow(session, job, step -> {}).lines().toList();
    }

    static SqlError error(@Nullable String code, String message, @Nullable String detail, @Nullable String hint) {
        SqlError error = SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message);
        return error.with(SqlError.CODE, Objects.requireNonNullElse(code, error.code()))
                .with(SqlError.DETAIL, detail)
                .with(SqlError.HINT, hint);
    }
}
