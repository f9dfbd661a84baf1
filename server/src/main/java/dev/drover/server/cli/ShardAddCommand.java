package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "add",
        description = "Add a database as a shard, while no table is distributed yet. It gets the home shard's roles,"
                + " schema and reference tables.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShardAddCommand implements Callable<Integer> {
    private static final Duration POLL = Duration.ofMillis(100);
    private static final String PROGRESS = """
            SELECT to_json(j) FROM (
                SELECT state, step, error_code AS code, error_message AS message, error_detail AS detail,
                       error_hint AS hint, NOT EXISTS (SELECT FROM drover.routers) AS stranded
                FROM drover.jobs WHERE id = ?) j""";

    private record Progress(
            String state,
            @Nullable String step,
            @Nullable String code,
            @Nullable String message,
            @Nullable String detail,
            @Nullable String hint,
            boolean stranded) {}

    @Parameters(index = "0", paramLabel = "NAME", description = "The new shard's name.")
    String name;

    @Parameters(
            index = "1",
            paramLabel = "URL",
            description = "Its database, as postgresql://host:5432/database. Routers use their own login there.")
    DatabaseUrl url;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        String address = url.address().toString();
        try (AdminSession session = router.connect()) {
            follow(session, session.number("SELECT drover.add_shard(?, ?)", name, address));
        }
        output.result(Map.of("shard", name, "url", address), "Added shard " + name + " at " + address + ".");
        return ExitCode.OK;
    }

    private void follow(AdminSession session, long job) throws InterruptedException {
        String shown = null;
        while (true) {
            Progress progress = JsonSource.MAPPER.readValue(session.value(PROGRESS, job), Progress.class);
            if (progress.step() != null && !progress.step().equals(shown)) {
                shown = progress.step();
                output.progress(shown + " ...");
            }
            if (progress.state().equals("done")) {
                return;
            }
            if (progress.state().equals("failed")) {
                throw SqlError.of(SqlState.INTERNAL_ERROR, String.valueOf(progress.message()))
                        .with(SqlError.CODE, progress.code())
                        .with(SqlError.DETAIL, progress.detail())
                        .with(SqlError.HINT, progress.hint());
            }
            if (progress.stranded()) {
                throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "no router is running to do job " + job)
                        .with(SqlError.HINT, "The job will run when drover serve starts; drover.jobs shows its state.");
            }
            Thread.sleep(POLL);
        }
    }
}
