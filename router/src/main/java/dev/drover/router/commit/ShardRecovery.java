package dev.drover.router.commit;

import static dev.drover.router.commit.AdminConnections.query;

import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.commit.Decisions.Prepared;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Watches one shard's prepared transactions from round to round, and settles those that their router has left. */
final class ShardRecovery {
    private static final Logger LOG = LoggerFactory.getLogger(ShardRecovery.class);

    /** A router that froze, or whose machine vanished, looks alive: its deciding transaction stays open. */
    private static final Duration PATIENCE = Duration.ofSeconds(15);

    private static final Duration PRUNE_EVERY = Duration.ofSeconds(30);

    private static final int ROUNDS_PER_STALL_CHECK = 3;

    private final int shardId;
    private final AdminConnections admin;
    private final Decisions decisions;
    private final Map<Prepared, Long> firstSeenNanos = new HashMap<>();
    private final Map<Prepared, String> decidersTransactions = new HashMap<>();
    private @Nullable Map<Prepared, String> reported;
    private long rounds;
    private long prunedNanos = System.nanoTime() - PRUNE_EVERY.toNanos();

    ShardRecovery(int shardId, AdminConnections admin) {
        this.shardId = shardId;
        this.admin = admin;
        this.decisions = new Decisions(admin);
    }

    /** A transaction is left alone in the round that first sees it, since nearly all are gone a moment later. */
    void round() throws SQLException {
        if (++rounds % ROUNDS_PER_STALL_CHECK == 0) {
            admin.call(shardId, shard -> query(shard, row -> row.getString(1), "SELECT drover.end_stallers()"))
                    .forEach(role -> LOG.warn(
                            "Ended a session of role {} on shard {}: it kept one of Drover's locks", role, shardId));
        }
        List<Prepared> found = decisions.preparedOn(shardId);
        firstSeenNanos.keySet().retainAll(found);
        decidersTransactions.keySet().retainAll(found);
        Map<Integer, String> unreachable = new HashMap<>();
        Map<Prepared, String> inDoubt = new LinkedHashMap<>();
        for (Prepared prepared : found) {
            Long seenNanos = firstSeenNanos.putIfAbsent(prepared, System.nanoTime());
            if (seenNanos != null) {
                Optional.ofNullable(unreachable.get(prepared.name().deciderId()))
                        .or(() -> settle(prepared, System.nanoTime() - seenNanos, unreachable))
                        .ifPresent(reason -> inDoubt.put(prepared, reason));
            }
        }
        if (!inDoubt.equals(reported)) {
            report(inDoubt);
        }
        if (System.nanoTime() - prunedNanos >= PRUNE_EVERY.toNanos()) {
            prunedNanos = System.nanoTime();
            // Another router may have reported last and died.
            reported = null;
            decisions.prune(shardId);
        }
    }

    /** Gives the reason if the transaction stays in doubt. */
    private Optional<String> settle(Prepared prepared, long waitedNanos, Map<Integer, String> unreachable) {
        CommitName name = prepared.name();
        boolean commit;
        try {
            if (waitedNanos < PATIENCE.toNanos() && mayBeLive(prepared)) {
                return Optional.of("its router is still committing it");
            }
            commit = decisions.force(name);
        } catch (SQLException e) {
            if (SqlState.LOCK_NOT_AVAILABLE.code().equals(e.getSQLState())) {
                return Optional.of("the deciding shard is still committing it");
            }
            String reason = "the deciding shard can't be asked: " + e.getMessage();
            unreachable.put(name.deciderId(), reason);
            return Optional.of(reason);
        }
        try {
            decisions.carryOut(name, shardId, commit);
            LOG.info("{} the in-doubt transaction {}", commit ? "Committed" : "Rolled back", name.on(shardId));
            return Optional.empty();
        } catch (SQLException e) {
            return Optional.of(name.finishing(shardId, commit) + " as its role failed: " + e.getMessage());
        }
    }

    /** The deciding transaction was open before this one was prepared, so any later one on its backend is another. */
    private boolean mayBeLive(Prepared prepared) throws SQLException {
        return decisions
                .decidersTransaction(prepared.name())
                .filter(now -> now.equals(decidersTransactions.computeIfAbsent(prepared, first -> now)))
                .isPresent();
    }

    private void report(Map<Prepared, String> inDoubt) throws SQLException {
        List<Prepared> listed = List.copyOf(inDoubt.keySet());
        admin.call(
                Shard.HOME_ID,
                home -> query(
                        home,
                        row -> true,
                        "SELECT drover.report_in_doubt(?, ?, ?, ?, ?, ?)",
                        shardId,
                        listed.stream().map(each -> each.name().on(shardId)).toArray(String[]::new),
                        listed.stream().map(Prepared::role).toArray(String[]::new),
                        listed.stream().map(Prepared::preparedAt).toArray(String[]::new),
                        listed.stream()
                                .mapToInt(each -> each.name().deciderId())
                                .toArray(),
                        listed.stream().map(inDoubt::get).toArray(String[]::new)));
        inDoubt.forEach((prepared, reason) ->
                LOG.warn("{} is in doubt: {}", prepared.name().on(shardId), reason));
        reported = inDoubt;
    }
}
