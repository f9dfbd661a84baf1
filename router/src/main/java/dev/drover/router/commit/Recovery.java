package dev.drover.router.commit;

import static dev.drover.router.commit.AdminConnections.query;

import dev.drover.planner.placement.Shard;
import dev.drover.router.login.DatabaseUrl;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Settles the commits that any router left unfinished: all of them with the admin's login, and otherwise the role's own. Every router runs one; they need not know of each other,
 * because each obeys the decision row. Shards are watched apart, so one that is down delays no other.
 */
public final class Recovery implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    private static final Duration ROUND = Duration.ofMillis(700);
    private static final Duration CLIENT_WAITS = Duration.ofSeconds(5);
    private static final Duration RETRY = Duration.ofMillis(100);

    @FunctionalInterface
    private interface Attempt {
        boolean run() throws SQLException;
    }

    private final AdminConnections admin;
    private final Decisions decisions;
    private final Map<Integer, Ticker> watchers = new ConcurrentHashMap<>();
    private final Ticker supervisor;
    private volatile boolean defersChecks = true;
    private final Duration round;
    private final Duration clientWaits;
    private boolean closed;

    /** Starts watching. {@code shards} gives the current shards, with the router's own login, and must not block. */
    public Recovery(Supplier<Map<Shard, DatabaseUrl>> shards) {
        this(shards, ROUND, CLIENT_WAITS);
    }

    /** With the pause between looks at a shard, and how long a commit waits for a shard that it has lost. */
    public Recovery(Supplier<Map<Shard, DatabaseUrl>> shards, Duration round, Duration clientWaits) {
        this.round = round;
        this.clientWaits = clientWaits;
        admin = new AdminConnections(shards);
        decisions = new Decisions(admin);
        supervisor = new Ticker("commit recovery", round, () -> {
            watch(admin.shardIds());
            readSchema();
        });
    }

    private synchronized void watch(Set<Integer> shardIds) {
        for (int id : closed ? Set.<Integer>of() : shardIds) {
            watchers.computeIfAbsent(id, this::newWatcher);
        }
        watchers.forEach((id, watcher) -> {
            if (closed || !shardIds.contains(id)) {
                watcher.close();
                watchers.remove(id);
            }
        });
    }

    private Ticker newWatcher(int shardId) {
        ShardRecovery shard = new ShardRecovery(shardId, admin);
        return new Ticker("commit recovery on shard " + shardId, round, () -> {
            try {
                shard.round();
            } catch (SQLException e) {
                LOG.debug("Recovery on shard {} will try again", shardId, e);
            }
        });
    }

    private void readSchema() {
        try {
            defersChecks = !admin.call(Shard.HOME_ID, home -> query(home, row -> true, """
                            SELECT FROM pg_trigger JOIN pg_proc AS code ON code.oid = tgfoid
                            WHERE tgdeferrable AND pronamespace <> 'drover'::regnamespace LIMIT 1"""))
                    .isEmpty();
        } catch (SQLException e) {
            LOG.debug("Could not look for deferrable constraints", e);
        }
    }

    /**
     * Whether users have deferrable constraints or triggers, as of a moment ago. If a commit hasn't heard of one yet,
     * the check still runs, but inside the barrier and under its lock timeout.
     */
    boolean schemaDefersChecks() {
        return defersChecks;
    }

    /** Whether the commit happened, deciding against it if it is still open; empty if the decider can't be asked. */
    CompletableFuture<Optional<Boolean>> outcome(CommitName name, long startedNanos) {
        return keepTrying(() -> decisions.force(name)).thenApply(outcome -> {
            boolean mayHaveBeenPruned = System.nanoTime() - startedNanos > Decisions.KEPT_FOR.toNanos() / 2;
            return outcome.filter(committed -> committed || !mayHaveBeenPruned);
        });
    }

    /** Finishes one part of a decided commit now. False if the shard can't be reached, and later rounds must. */
    CompletableFuture<Boolean> finish(CommitName name, int shardId, boolean commit) {
        return keepTrying(() -> {
                    decisions.carryOut(name, shardId, commit);
                    return true;
                })
                .thenApply(Optional::isPresent);
    }

    private CompletableFuture<Optional<Boolean>> keepTrying(Attempt attempt) {
        long startedNanos = System.nanoTime();
        return CompletableFuture.supplyAsync(
                () -> {
                    do {
                        try {
                            return Optional.of(attempt.run());
                        } catch (SQLException | RuntimeException e) {
                            LOG.debug("Could not settle a commit yet", e);
                            Ticker.pause(RETRY);
                        }
                    } while (System.nanoTime() - startedNanos < clientWaits.toNanos());
                    return Optional.empty();
                },
                Thread::startVirtualThread);
    }

    @Override
    public synchronized void close() {
        closed = true;
        supervisor.close();
        watch(Set.of());
        admin.close();
    }
}
