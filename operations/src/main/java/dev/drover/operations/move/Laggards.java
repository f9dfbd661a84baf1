package dev.drover.operations.move;

import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Waits for the routers that have yet to report a move's phase. A client's long statement is waited for. A router that
 * has none to show for its silence loses its lease, and the others end its connections.
 */
final class Laggards {
    private static final String LIMIT = "interval '10 minutes'";
    private static final Duration LOOK_PERIOD = Duration.ofSeconds(1);
    private static final String HAS_OLD_TRANSACTION =
            "EXISTS (SELECT FROM drover.backend JOIN pg_stat_activity USING (pid)"
                    + " WHERE router_id = ?::uuid AND backend_start <= registered_at AND xact_start < now() - " + LIMIT
                    + " / 2)";

    private final Run run;
    private final AdminSession home;
    private final long id;
    private final Map<Integer, AdminSession> shards = new HashMap<>();
    private long lookedNanos = System.nanoTime();

    Laggards(Run run) {
        this.run = run;
        home = run.ledger().home();
        id = run.move().id();
    }

    void await() {
        run.await(this::describe, () -> {
            if (System.nanoTime() - lookedNanos > LOOK_PERIOD.toNanos()) {
                home.column(
                                "SELECT id FROM drover.awaited_router WHERE transit_id = ? AND since < now() - "
                                        + LIMIT,
                                id)
                        .forEach(this::dismissIfIdle);
                lookedNanos = System.nanoTime();
            }
            return home.isTrue("drover.transit_is_known(?)", id);
        });
        shards.values().forEach(AdminSession::close);
    }

    private String describe() {
        return "routers to end their older statements on the keyspace: "
                + String.join(", ", home.column("SELECT name FROM drover.awaited_router WHERE transit_id = ?", id));
    }

    private void dismissIfIdle(String router) {
        for (String shardId : home.column("SELECT id FROM drover.shard")) {
            if (shards.computeIfAbsent(Integer.valueOf(shardId), run.sessions()::open)
                    .isTrue(HAS_OLD_TRANSACTION, router)) {
                return;
            }
        }
        home.execute(
                "UPDATE drover.router SET due_epoch = ?, due_since = '-infinity' WHERE id = ?::uuid",
                Long.MAX_VALUE,
                router);
        run.ledger().note("Router " + router + " was expelled, as it did not report for 10 minutes.");
    }
}
