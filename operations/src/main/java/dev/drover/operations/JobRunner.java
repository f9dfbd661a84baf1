package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Claims the catalog's jobs and runs them, on a thread of its own. A claim ends with the runner's connection, and
 * another runner then takes the job up, so every job must be safe to repeat.
 */
public final class JobRunner {
    private static final Logger LOG = LoggerFactory.getLogger(JobRunner.class);
    private static final Duration PERIOD = Duration.ofSeconds(1);

    private final DatabaseUrl catalog;
    private final IntFunction<Optional<Path>> dumpPrograms;

    private JobRunner(DatabaseUrl catalog, IntFunction<Optional<Path>> dumpPrograms) {
        this.catalog = catalog;
        this.dumpPrograms = dumpPrograms;
    }

    /**
     * Runs jobs until the result is closed.
     *
     * @param dumpPrograms finds the folder of a pg_dump and a pg_restore that can read a server of the given version
     */
    public static Routine start(DatabaseUrl catalog, IntFunction<Optional<Path>> dumpPrograms) {
        return Routine.start(catalog, "drover_job", PERIOD, new JobRunner(catalog, dumpPrograms)::runNext);
    }

    private void runNext(AdminSession home) {
        for (String claimed : home.column("SELECT drover.claim_job()")) {
            run(home, JsonSource.MAPPER.readValue(claimed, Job.class));
        }
    }

    private void run(AdminSession home, Job job) {
        Consumer<String> progress = step -> {
            LOG.info("Job {} ({}): {}", job.id(), job.kind(), step);
            home.execute("UPDATE drover.job SET step = ? WHERE id = ?", step, job.id());
        };
        SqlError error = null;
        try {
            switch (job.kind()) {
                case "add_shard" -> {
                    try (AddShard add = new AddShard(catalog, dumpPrograms, job, progress)) {
                        add.run();
                    }
                }
                default ->
                    throw SqlError.refusal(
                            "run a job of kind " + job.kind(),
                            "This version doesn't know it.",
                            "Run the same version of Drover on every router.");
            }
        } catch (SqlError e) {
            LOG.warn("Job {} ({}) failed: {}", job.id(), job.kind(), e.getMessage());
            error = e;
        } catch (RuntimeException e) {
            LOG.error("Job {} ({}) failed", job.id(), job.kind(), e);
            error = SqlError.of(SqlState.INTERNAL_ERROR, e.toString());
        }
        home.execute(
                "UPDATE drover.job SET state = ?, error = ?::jsonb, finished_at = now() WHERE id = ?",
                error == null ? "done" : "failed",
                error == null ? null : JsonSource.MAPPER.writeValueAsString(error.fields()),
                job.id());
    }
}
