package dev.drover.operations;

import dev.drover.operations.move.MoveJob;
import dev.drover.operations.move.PausePoint;
import dev.drover.operations.rollout.Backfill;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Claims the catalog's jobs and runs each on a thread of its own. When a {@link Claim} ends early another runner takes
 * the job up, so every job must be safe to repeat.
 */
public final class JobRunner implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(JobRunner.class);
    private static final Duration PERIOD = Duration.ofMillis(500);
    private static final int MOST_JOBS = 8;

    private final DatabaseUrl catalog;
    private final ClusterJobs clusterJobs;
    private final Consumer<PausePoint> pausePoints;
    private final Set<Claim> running = ConcurrentHashMap.newKeySet();
    private final Routine routine;
    private volatile boolean closed;

    private JobRunner(DatabaseUrl catalog, ClusterJobs clusterJobs, Consumer<PausePoint> pausePoints) {
        this.catalog = catalog;
        this.pausePoints = pausePoints;
        this.clusterJobs = clusterJobs;
        routine = Routine.start(catalog, "drover_job", PERIOD, this::claimAll);
    }

    /**
     * Runs jobs until the result is closed.
     *
     * @param dumpPrograms finds the folder of a pg_dump and a pg_restore that can read a server of the given version
     */
    public static JobRunner start(DatabaseUrl catalog, IntFunction<Optional<Path>> dumpPrograms) {
        return start(catalog, new ClusterJobs(catalog, dumpPrograms));
    }

    public static JobRunner start(DatabaseUrl catalog, ClusterJobs clusterJobs) {
        return start(catalog, clusterJobs, point -> {});
    }

    /** The same, telling a test of each point that a move reaches, on the move's own thread. */
    public static JobRunner start(DatabaseUrl catalog, ClusterJobs clusterJobs, Consumer<PausePoint> pausePoints) {
        return new JobRunner(catalog, clusterJobs, pausePoints);
    }

    /** Gives up the jobs under way, without waiting for them. */
    @Override
    public void close() {
        closed = true;
        routine.close();
        running.forEach(Claim::abort);
    }

    private void claimAll(AdminSession home) {
        while (!closed && running.size() < MOST_JOBS && home.isTrue("EXISTS (SELECT FROM drover.claimable_job)")) {
            Claim.next(catalog).ifPresent(claim -> {
                running.add(claim);
                Thread.ofPlatform().name("job-" + claim.job().id()).daemon().start(() -> hold(claim));
            });
        }
    }

    private void hold(Claim claim) {
        try (claim) {
            if (!closed) {
                runAndRecord(claim);
            }
        } catch (SqlError e) {
            LOG.info("Job {} is left to the next runner: {}", claim.job().id(), e.getMessage());
        } finally {
            running.remove(claim);
        }
    }

    private void runAndRecord(Claim claim) {
        Job job = claim.job();
        Optional<Duration> pause;
        try {
            pause = run(claim);
        } catch (SqlError e) {
            claim.finish(e);
            LOG.warn("Job {} ({}) failed: {}", job.id(), job.kind(), e.getMessage());
            return;
        } catch (RuntimeException e) {
            LOG.error("Job {} ({}) failed", job.id(), job.kind(), e);
            claim.finish(SqlError.of(SqlState.INTERNAL_ERROR, e.toString()));
            return;
        }
        pause.ifPresentOrElse(claim::park, () -> claim.finish(null));
    }

    /** Returns how long to wait before the job is run again, or nothing if it is done. */
    private Optional<Duration> run(Claim claim) {
        Job job = claim.job();
        if (job.kind().equals("move")) {
            return new MoveJob(catalog, claim, pausePoints).run();
        }
        if (job.kind().equals("backfill")) {
            return new Backfill(catalog, claim).run();
        }
        if (job.kind().equals("remap")) {
            return new Remap(catalog, claim).run();
        }
        if (job.kind().equals("forget_key")) {
            return new ForgetKey(catalog, claim).run();
        }
        clusterJobs.run(job, claim::progress);
        return Optional.empty();
    }
}
