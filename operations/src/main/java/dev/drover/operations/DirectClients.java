package dev.drover.operations;

import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Lists the clients that are connected to the home shard and not through a router. */
final class DirectClients {
    static final String WAY_OUT = "Point direct clients at a router, or pass --cut-off-clients if they may be cut off.";

    /** Long enough for a router to register a connection that it has just opened. */
    private static final Duration SECOND_LOOK = Duration.ofMillis(300);

    private static final String CLIENTS =
            " FROM drover.direct_clients(ARRAY(SELECT relation FROM drover.placed_table WHERE %s), '%s')";

    private DirectClients() {}

    static List<String> using(AdminSession home, int keyspaceId) {
        return list(home, CLIENTS.formatted("keyspace_id = " + keyspaceId, "SELECT, INSERT, UPDATE, DELETE"));
    }

    static List<String> writingReferenceTables(AdminSession home) {
        return list(home, CLIENTS.formatted("keyspace_id IS NULL", "INSERT, UPDATE, DELETE"));
    }

    private static List<String> list(AdminSession home, String from) {
        List<String> pids = home.column("SELECT array_agg(pid)" + from);
        if (pids.isEmpty()) {
            return List.of();
        }
        LockSupport.parkNanos(SECOND_LOOK.toNanos());
        return home.column(
                "SELECT format('direct client: %s, %s connection%s', client, count(*), CASE WHEN count(*) > 1 THEN 's' END)"
                        + from + " WHERE pid = ANY (?::int[]) GROUP BY client ORDER BY client",
                pids.getFirst());
    }
}
