package dev.drover.operations.move;

import dev.drover.operations.Claim;
import dev.drover.operations.rows.Rows;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.failover.Listing;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The connections of one run of a move. A run ends those of earlier runs on a shard before it acts there, and uses a
 * new one only if its claim still holds; so a runner that wakes up late does nothing.
 */
final class Sessions implements AutoCloseable {
    static final int HOME = 0;
    private static final String SETTINGS = Rows.SETTINGS
            + "; SET synchronous_commit = on; SET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = 0"
            + "; SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'transaction_timeout'";

    private final DatabaseUrl catalog;
    private final Claim claim;
    private final Queue<AdminSession> opened = new ConcurrentLinkedQueue<>();
    private final Set<Integer> fenced = ConcurrentHashMap.newKeySet();
    private volatile @Nullable RuntimeException stopped;

    Sessions(DatabaseUrl catalog, Claim claim) {
        this.catalog = catalog;
        this.claim = claim;
    }

    /** Where the catalog says that a shard is, which is how other shards reach it. */
    DatabaseUrl listed(int shardId) {
        List<String> rows = claim.home()
                .column(
                        "SELECT to_json(a) FROM (SELECT host, port, database, sslmode, sslrootcert FROM drover.shard"
                                + " WHERE id = ?) a",
                        shardId);
        if (rows.isEmpty()) {
            throw SqlError.of(SqlState.UNDEFINED_OBJECT, "a shard of this move has been removed");
        }
        Listing.Address address = JsonSource.MAPPER.readValue(rows.getFirst(), Listing.Address.class);
        return catalog.atShard(shardId, address.reachable());
    }

    AdminSession open(int shardId) {
        return open(shardId, 0, new Properties());
    }

    AdminSession open(int shardId, int timeoutMillis, Properties properties) {
        requireRunning();
        long move = claim.job().id();
        long run = claim.job().claim();
        properties.setProperty("ApplicationName", "drover move " + move + " run " + run);
        AdminSession session =
                AdminSession.open(shardId == HOME ? catalog : listed(shardId), timeoutMillis, properties);
        opened.add(session);
        session.script(SETTINGS);
        claim.home().execute("SELECT 1");
        if (!fenced.contains(shardId)) {
            session.execute("SELECT drover.end_earlier_runs(?, ?)", move, run);
            fenced.add(shardId);
        }
        requireRunning();
        return session;
    }

    /** Ends the run from any thread. What it was doing fails, and {@link #explain} gives the reason. */
    synchronized void stop(RuntimeException reason) {
        if (stopped == null) {
            stopped = reason;
        }
        for (AdminSession session = opened.poll(); session != null; session = opened.poll()) {
            session.abort();
        }
    }

    RuntimeException explain(RuntimeException failure) {
        RuntimeException reason = stopped;
        return reason != null ? reason : failure;
    }

    void requireRunning() {
        RuntimeException reason = stopped;
        if (reason != null) {
            throw reason;
        }
    }

    void sleep(Duration time) {
        long end = System.nanoTime() + time.toNanos();
        for (long left = time.toNanos(); left > 0; left = end - System.nanoTime()) {
            LockSupport.parkNanos(Math.min(left, Duration.ofMillis(50).toNanos()));
            requireRunning();
        }
    }

    /** What is open rolls back. */
    @Override
    public void close() {
        stopped = explain(SqlError.of(SqlState.CONNECTION_FAILURE, "this run of the move has ended"));
        for (AdminSession session = opened.poll(); session != null; session = opened.poll()) {
            session.close();
        }
    }
}
