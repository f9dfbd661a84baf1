package dev.drover.router.commit;

import static dev.drover.router.commit.AdminConnections.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.commit.WaitGraph.Local;
import dev.drover.router.commit.WaitGraph.Party;
import dev.drover.router.commit.WaitGraph.Reported;
import dev.drover.router.commit.WaitGraph.Wait;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds deadlocks that span shards. Each router reports, on the shards, which backends belong to each of its waiting
 * transactions; joins all shards' waits; and aborts those of its own transactions that {@link WaitGraph} picks.
 */
public final class Deadlocks implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Deadlocks.class);
    private static final Duration ROUND = Duration.ofMillis(400);
    private static final long ANSWER_WITHIN_MILLIS = 1000;
    private static final String REPORT = "SELECT drover.report_waiters(?, ?, ?, ?)";
    private static final String WAITS = SqlFile.read(Deadlocks.class, "waits.sql");

    /**
     * A transaction that has joined several shards, and has a statement running.
     *
     * @param id unique within the router, and never reused
     * @param startedMillis when the transaction began, by the wall clock; the youngest in a cycle is aborted
     * @param abort called on another thread: cancel the statement, if it still runs, and fail it with this error
     */
    public record Waiter(long id, long startedMillis, Map<Shard, Integer> pids, Consumer<SqlError> abort) {}

    private record Member(Reported transaction, int pid) {}

    private record Seen(int pid, Party party, String waitingSince, Integer[] blockers) {}

    private final UUID secret = UUID.randomUUID();
    private final UUID router = Digests.routerId(secret);
    private final AdminConnections admin;
    private final Supplier<CompletableFuture<List<Waiter>>> waiters;
    private final Ticker ticker;
    private Set<Long> lastRound = Set.of();

    /** Starts looking. {@code waiters} is called on another thread, a few times a second. */
    public Deadlocks(Supplier<Map<Shard, DatabaseUrl>> shards, Supplier<CompletableFuture<List<Waiter>>> waiters) {
        this.admin = new AdminConnections(shards);
        this.waiters = waiters;
        this.ticker = new Ticker("deadlock detection", ROUND, this::round);
    }

    private void round() {
        Map<Reported, Waiter> suspects = new HashMap<>();
        Set<Long> ids = new HashSet<>();
        for (Waiter waiter : orNone(waiters.get()).join()) {
            ids.add(waiter.id());
            if (lastRound.contains(waiter.id())) {
                suspects.put(new Reported(router, waiter.id(), waiter.startedMillis()), waiter);
            }
        }
        lastRound = ids;
        if (suspects.isEmpty()) {
            return;
        }
        Set<Wait> waits = readWaits(suspects);
        if (suspects.keySet().stream().noneMatch(new WaitGraph(waits)::isVictim)) {
            return;
        }
        // Shards answer at different moments. Waits that are in two readings were all there between them.
        waits.retainAll(readWaits(suspects));
        WaitGraph lasting = new WaitGraph(waits);
        suspects.forEach((transaction, waiter) -> {
            if (lasting.isVictim(transaction)) {
                waiter.abort()
                        .accept(SqlError.of(SqlState.DEADLOCK_DETECTED, "deadlock detected")
                                .with(SqlError.DETAIL, "Transactions were waiting for each other on several shards."));
            }
        });
    }

    /** A shard that doesn't answer adds no waits, and deadlocks among the others are still found. */
    private Set<Wait> readWaits(Map<Reported, Waiter> suspects) {
        List<CompletableFuture<List<Wait>>> answers = new ArrayList<>();
        for (int shardId : admin.shardIds()) {
            List<Member> members = new ArrayList<>();
            suspects.forEach((transaction, waiter) -> waiter.pids().forEach((shard, pid) -> {
                if (shard.id() == shardId) {
                    members.add(new Member(transaction, pid));
                }
            }));
            answers.add(orNone(CompletableFuture.supplyAsync(() -> ask(shardId, members), Thread::startVirtualThread)));
        }
        Set<Wait> waits = new HashSet<>();
        answers.forEach(answer -> waits.addAll(answer.join()));
        return waits;
    }

    private List<Wait> ask(int shardId, List<Member> members) {
        try {
            List<Seen> backends = admin.call(shardId, connection -> {
                report(connection, members);
                return query(connection, row -> seen(shardId, row), WAITS);
            });
            Map<Integer, Party> parties = new HashMap<>();
            backends.forEach(backend -> parties.put(backend.pid(), backend.party()));
            List<Wait> waits = new ArrayList<>();
            for (Seen backend : backends) {
                for (int pid : backend.blockers()) {
                    Party holder = parties.getOrDefault(pid, new Local(shardId, pid));
                    waits.add(new Wait(backend.party(), holder, shardId, backend.waitingSince()));
                }
            }
            return waits;
        } catch (SQLException e) {
            LOG.debug("Could not read the waits on shard {}", shardId, e);
            return List.of();
        }
    }

    private void report(Connection connection, List<Member> members) throws SQLException {
        query(
                connection,
                row -> true,
                REPORT,
                secret,
                members.stream().mapToLong(member -> member.transaction().id()).toArray(),
                members.stream()
                        .mapToLong(member -> member.transaction().startedMillis())
                        .toArray(),
                members.stream().mapToInt(Member::pid).toArray());
    }

    private static Seen seen(int shardId, ResultSet row) throws SQLException {
        int pid = row.getInt(1);
        UUID router = row.getObject(2, UUID.class);
        return new Seen(
                pid,
                router == null ? new Local(shardId, pid) : new Reported(router, row.getLong(3), row.getLong(4)),
                Objects.requireNonNullElse(row.getString(5), ""),
                (Integer[]) row.getArray(6).getArray());
    }

    private static <T> CompletableFuture<List<T>> orNone(CompletableFuture<List<T>> answer) {
        return answer.completeOnTimeout(List.of(), ANSWER_WITHIN_MILLIS, TimeUnit.MILLISECONDS);
    }

    @Override
    public void close() {
        ticker.close();
        admin.close();
    }
}
