package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Samples how much each shard stores by slot and by key, for {@code drover.slot_sizes} and its like. */
public final class SizeSurvey {
    private static final Logger LOG = LoggerFactory.getLogger(SizeSurvey.class);
    private static final Duration PERIOD = Duration.ofSeconds(5);
    private static final int ANSWER_LIMIT_MILLIS = 120_000;

    private record Result(int shardId, @Nullable String found, double seconds) {}

    private SizeSurvey() {}

    public static Routine start(DatabaseUrl homeUrl, Catalog catalog) {
        return Routine.start(homeUrl, "drover_sizes", PERIOD, home -> {
            List<String> due = home.column("SELECT drover.claim_size_surveys()");
            List<CompletableFuture<Result>> surveys = catalog.current().map().shards().stream()
                    .filter(shard -> due.contains(Integer.toString(shard.id())))
                    .map(shard ->
                            CompletableFuture.supplyAsync(() -> survey(catalog, shard), Thread::startVirtualThread))
                    .toList();
            for (CompletableFuture<Result> survey : surveys) {
                Result result = survey.join();
                home.execute(
                        "SELECT drover.record_size_survey(?, ?::jsonb, ?)",
                        result.shardId(),
                        result.found(),
                        result.seconds());
            }
        });
    }

    /** It gives way to DDL, since it holds a lock on every table that it has sampled. */
    private static Result survey(Catalog catalog, Shard shard) {
        try (AdminSession session = AdminSession.open(catalog.adminUrl(shard), ANSWER_LIMIT_MILLIS)) {
            session.script("SET lock_timeout = '50ms'; SET statement_timeout = '1min'");
            long startNanos = System.nanoTime();
            String found = session.value("SELECT drover.survey_sizes()");
            return new Result(shard.id(), found, (System.nanoTime() - startNanos) / 1e9);
        } catch (SqlError e) {
            LOG.debug("Could not survey the sizes on shard {}: {}", shard.name(), e.getMessage());
            return new Result(shard.id(), null, 0);
        }
    }
}
