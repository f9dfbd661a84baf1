package dev.drover.router.load;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A router's thread that samples lock waits, reports load to the home shard, and fetches the keys' limits from there. */
public final class LoadReporter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LoadReporter.class);
    private static final Duration REPORT_EVERY = Duration.ofSeconds(2);
    private static final Duration SAMPLE_EVERY = Duration.ofMillis(200);
    private static final int ANSWER_LIMIT_MILLIS = 5_000;

    /** What it needs of the router. Each is called on the reporter's thread. */
    public record Sources(
            Supplier<Shard> home,
            Function<Shard, DatabaseUrl> urls,
            Supplier<CompletableFuture<List<Tally>>> tallies,
            Supplier<CompletableFuture<List<LockSampler.Suspect>>> suspects) {}

    private final UUID router = UUID.randomUUID();
    private final LoadTotals totals = new LoadTotals();
    private final Sources sources;
    private final KeyLimits limits;
    private final LockSampler locks;
    private final Thread thread;
    private @Nullable AdminSession home;

    public LoadReporter(Sources sources, KeyLimits limits) {
        this.sources = sources;
        this.limits = limits;
        locks = new LockSampler(sources.urls());
        thread = Thread.ofVirtual().name("drover-load").unstarted(this::run);
    }

    /** Returns once the limits are in force, so that a router that has just started doesn't let a flood in. */
    public void start() {
        exchange(new Report(List.of()), 0);
        thread.start();
    }

    /** They are up to two seconds old. */
    public LoadTotals totals() {
        return totals;
    }

    private void run() {
        try (locks) {
            long reportedNanos = System.nanoTime();
            while (true) {
                List<Tally> tallies = new ArrayList<>(List.of(sampleLockWaits()));
                tallies.addAll(sources.tallies().get().get());
                long nowNanos = System.nanoTime();
                totals.add(tallies);
                Report report = new Report(tallies);
                exchange(report, (nowNanos - reportedNanos) / 1e9);
                reportedNanos = nowNanos;
                if (report.isEmpty()) {
                    locks.close();
                }
            }
        } catch (InterruptedException | ExecutionException closing) {
            LOG.debug("Load is no longer reported", closing);
        } finally {
            disconnect();
        }
    }

    private Tally sampleLockWaits() throws InterruptedException, ExecutionException {
        Tally waits = new Tally();
        long startNanos = System.nanoTime();
        while (System.nanoTime() - startNanos < REPORT_EVERY.toNanos()) {
            Thread.sleep(SAMPLE_EVERY);
            locks.sample(sources.suspects().get().get(), SAMPLE_EVERY.toNanos(), waits);
        }
        return waits;
    }

    /** While the home shard is away, load goes unreported and the limits stay as they were. */
    private void exchange(Report report, double seconds) {
        try {
            if (home == null) {
                home = AdminSession.open(sources.urls().apply(sources.home().get()), ANSWER_LIMIT_MILLIS);
            }
            if (!report.isEmpty()) {
                report.send(home, router, seconds, key -> limits.gate(key) != null);
            }
            limits.reload(home, router);
        } catch (SqlError e) {
            LOG.debug("Could not report load: {}", e.getMessage());
            disconnect();
        }
    }

    private void disconnect() {
        if (home != null) {
            home.abort();
            home = null;
        }
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}
