package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One runner's hold on a job. It lasts as long as a connection to the home shard, which PostgreSQL ends if the runner
 * freezes. What a job records through {@link #home} is therefore recorded by its only runner.
 */
public final class Claim implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Claim.class);
    private static final Duration LEASE = Duration.ofSeconds(10);
    private static final Duration HEARTBEAT = Duration.ofSeconds(1);
    private static final int ANSWER_LIMIT_MILLIS = 120_000;

    private final AdminSession home;
    private final Job job;
    private final CountDownLatch ended = new CountDownLatch(1);
    private volatile Runnable onLoss = () -> {};

    private Claim(AdminSession home, Job job) {
        this.home = home;
        this.job = job;
    }

    static Optional<Claim> next(DatabaseUrl catalog) {
        AdminSession home = AdminSession.open(catalog, ANSWER_LIMIT_MILLIS);
        Claim claim = null;
        try {
            home.script("SET synchronous_commit = on; SET idle_session_timeout = " + LEASE.toMillis());
            List<String> claimed = home.column("SELECT drover.claim_job()");
            if (!claimed.isEmpty()) {
                claim = new Claim(home, JsonSource.MAPPER.readValue(claimed.getFirst(), Job.class));
                Thread.ofVirtual().start(claim::renew);
            }
            return Optional.ofNullable(claim);
        } finally {
            if (claim == null) {
                home.close();
            }
        }
    }

    public Job job() {
        return job;
    }

    /** For single statements, from any thread. */
    public AdminSession home() {
        return home;
    }

    public void progress(String step) {
        LOG.atInfo()
                .addKeyValue("job", job.id())
                .addKeyValue("kind", job.kind())
                .addKeyValue("step", step)
                .log("A job goes on");
        home.execute("UPDATE drover.job SET step = ? WHERE id = ?", step, job.id());
    }

    /** Lets the next job in line start, while this one goes on beside it. */
    public void leaveLine() {
        home.execute(
                "UPDATE drover.job SET in_line = false WHERE id = ? AND in_line RETURNING pg_notify('drover_job', '')",
                job.id());
    }

    /** Runs on another thread if the claim ends early, to stop what the job is waiting for. */
    public void onLoss(Runnable action) {
        onLoss = action;
    }

    /** Gives the job up until the pause is over, or not at all if someone has asked for it meanwhile. */
    void park(Duration pause) {
        home.execute("""
                UPDATE drover.job SET runner_pid = NULL,
                    wake_at = CASE wake_at WHEN '-infinity' THEN now() + ? * interval '1 ms' ELSE wake_at END
                WHERE id = ? RETURNING CASE WHEN wake_at <= now() THEN pg_notify('drover_job', '') END""", pause.toMillis(), job.id());
    }

    void finish(@Nullable SqlError error) {
        home.execute(
                "UPDATE drover.job SET state = ?, error = ?::jsonb, finished_at = now() WHERE id = ?"
                        + " RETURNING pg_notify('drover_job', '')",
                error == null ? "done" : "failed",
                error == null ? null : JsonSource.MAPPER.writeValueAsString(error.fields()),
                job.id());
    }

    /** Ends the claim from another thread, as the death of the process would. */
    void abort() {
        home.abort();
        onLoss.run();
    }

    @Override
    public void close() {
        ended.countDown();
        home.close();
    }

    private void renew() {
        try {
            while (!ended.await(HEARTBEAT.toMillis(), TimeUnit.MILLISECONDS)) {
                home.execute("SELECT 1");
            }
        } catch (SqlError | InterruptedException e) {
            if (ended.getCount() > 0) {
                abort();
            }
        }
    }
}
