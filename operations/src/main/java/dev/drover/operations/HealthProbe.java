package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Logs in to every shard as a router would, and records the result for {@code drover.shard_status}. */
public final class HealthProbe {
    private static final Duration PERIOD = Duration.ofSeconds(30);
    private static final int ANSWER_LIMIT_MILLIS = 3_000;
    private static final String RECORD = """
            INSERT INTO drover.shard_probe AS p VALUES (?, ?::timestamptz, ?, ?)
            ON CONFLICT (shard_id) DO UPDATE
            SET (checked_at, version, problem) = (excluded.checked_at, excluded.version, excluded.problem)
            WHERE p.checked_at < excluded.checked_at""";

    private record Result(
            int shardId, @Nullable String version, @Nullable String problem) {}

    private HealthProbe() {}

    public static Routine start(DatabaseUrl catalog) {
        return Routine.start(catalog, "drover_health", PERIOD, home -> probeAll(catalog, home));
    }

    private static void probeAll(DatabaseUrl catalog, AdminSession home) {
        String startedAt = home.value("SELECT clock_timestamp()");
        List<CompletableFuture<Result>> probes = Member.all(catalog, home).stream()
                .map(shard -> CompletableFuture.supplyAsync(() -> probe(shard), Thread::startVirtualThread))
                .toList();
        for (CompletableFuture<Result> probe : probes) {
            Result result = probe.join();
            home.execute(RECORD, result.shardId(), startedAt, result.version(), result.problem());
        }
    }

    private static Result probe(Member shard) {
        try (AdminSession session = AdminSession.open(shard.url(), ANSWER_LIMIT_MILLIS)) {
            String version = session.value("SELECT split_part(current_setting('server_version'), ' ', 1)");
            boolean fit = session.isTrue(
                    "NOT pg_is_in_recovery() AND (SELECT shard_id = ? FROM drover.this_shard)", shard.id());
            return new Result(shard.id(), version, fit ? null : "The database is a standby, or another shard.");
        } catch (SqlError e) {
            return new Result(shard.id(), null, e.getMessage());
        }
    }
}
