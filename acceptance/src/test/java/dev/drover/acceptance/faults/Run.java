package dev.drover.acceptance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.commit.Bank;
import dev.drover.acceptance.harness.Clients;
import dev.drover.acceptance.harness.Clients.Door;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.move.Leftovers;
import dev.drover.acceptance.move.Tally;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** All the workloads on a fleet, from their start to the checks that need quiet. */
final class Run {
    private static final Duration RECOVERY = Duration.ofMinutes(3);
    private static final Duration OPERATORS_PAUSE = Duration.ofMillis(500);
    private static final int POLL_MILLIS = 250;
    private static final Pattern BUG_IN_A_LOG = Pattern.compile(
            "OutOfMemory|LEAK|NullPointer|IllegalState|IllegalArgument|IllegalReferenceCount|ClassCast|IndexOutOfBounds|ConcurrentModification|NoSuchElement");
    private static final String LEFT_BY_TRANSACTIONS = """
            SELECT 'prepared transaction ' || gid FROM pg_prepared_xacts
            UNION ALL SELECT concat_ws(' ', 'open transaction of', usename, application_name, query) FROM pg_stat_activity
                      WHERE state ~ '^idle in' AND state_change < now() - interval '1 s'
            UNION ALL SELECT 'a row of index_changes' FROM drover.index_changes
            UNION ALL SELECT 'a row of reference_changes' FROM drover.reference_changes
            UNION ALL SELECT 'a row of reference_debts' FROM drover.reference_debts
            UNION ALL SELECT 'a row of carried_row' FROM drover.carried_row
            UNION ALL SELECT 'a row of carrying_debt' FROM drover.carrying_debt
            UNION ALL SELECT 'a row of gathered_batches' FROM drover.gathered_batches
            UNION ALL SELECT 'a row of set_aside' FROM drover.set_aside""";

    final Verdict verdict = new Verdict();

    private final Fleet fleet;
    private final Clients clients;
    private final Clients operator;
    private final Bank bank;
    private final Tally tally;

    static void createTables(Endpoint router) throws SQLException {
        Bank.createTables(router);
        Tally.createTables(router);
        Members.createTables(router);
        Parcels.createTables(router);
        router.execute("GRANT ALL ON ALL TABLES IN SCHEMA public TO " + Fleet.ROLE);
    }

    /** @param pause the mean time between two rounds of one client */
    Run(Fleet fleet, long seed, Duration pause) {
        this.fleet = fleet;
        clients = new Clients(seed, pause, verdict::failed);
        operator = new Clients(seed, OPERATORS_PAUSE, verdict::failed);
        List<Door> routers = fleet.routers();
        bank = new Bank(routers, clients);
        tally = new Tally(routers, Clients.doors(fleet.shards), random -> 1 + random.nextInt(Tally.ACCOUNTS), clients);
        Members.start(routers, clients);
        Parcels.start(routers, clients);
    }

    void startMoves() {
        AtomicInteger connections = new AtomicInteger();
        operator.repeat(
                () -> fleet.proxy(connections.incrementAndGet() % Fleet.PROXIES).connect(), Operator::round);
    }

    void awaitCutover() {
        verdict.require(() -> awaitNone(
                "moves",
                RECOVERY,
                () -> fleet.home()
                        .column("SELECT 'none has cut over' FROM drover.moves HAVING count(cut_over_at) = 0")));
    }

    void awaitRounds() {
        List<Long> earlier = clients.rounds();
        verdict.require(() -> awaitNone(
                "clients that don't get going again",
                RECOVERY,
                () -> clients.haveEachDone(2, earlier) ? List.of() : List.of(earlier + " to " + clients.rounds())));
    }

    /** Returns the violations. {@code patience} is the time in which what was left behind must have been cleared away. */
    List<String> finish(Duration patience) throws InterruptedException {
        operator.finish();
        verdict.require(() ->
                awaitNone("moves that don't end", RECOVERY, () -> fleet.home().column("""
                SELECT concat(to_json(m), CASE step WHEN 'rollback window' THEN drover.finish_move(id)::text END)
                FROM drover.moves m WHERE finished_at IS NULL""")));
        clients.finish();
        verdict.require(() -> awaitNone("left behind", patience, this::leftovers));
        verdict.require(() -> bank.audit(fleet.proxy(0)));
        verdict.require(this::checkData);
        verdict.require(this::checkLogs);
        verdict.require(() -> Verdict.log("%s rounds; %s; moves: %s; %s"
                .formatted(
                        clients.rounds().stream().mapToLong(Long::longValue).sum(),
                        bank,
                        fleet.home()
                                .column(
                                        "SELECT count(*) || ' ' || state FROM drover.moves GROUP BY state ORDER BY state"),
                        verdict)));
        return verdict.violations();
    }

    private List<String> leftovers() throws SQLException {
        List<String> left = new ArrayList<>(Leftovers.on(fleet.shards));
        left.addAll(fleet.home().column("SELECT 'announcement ' || a::text FROM drover.open_announcement a"));
        for (Endpoint shard : fleet.shards) {
            left.addAll(shard.column(LEFT_BY_TRANSACTIONS));
        }
        return left;
    }

    private void checkData() throws Exception {
        try (Connection router = fleet.proxy(0).connect()) {
            String check = Sql.value(router, "SELECT drover.check()");
            awaitNone(
                    "the last check",
                    RECOVERY,
                    () -> Sql.column(
                            router, "SELECT to_json(c) FROM drover.checks c WHERE state <> 'done' AND id = " + check));
            Operator.requireNoFindings(router);
            tally.scan(router);
        }
    }

    private void checkLogs() throws IOException {
        for (int i = 0; i < Fleet.PROXIES; i++) {
            try (Stream<String> lines = Files.lines(fleet.proxyLog(i))) {
                assertThat(lines.filter(BUG_IN_A_LOG.asPredicate()).limit(3))
                        .as("bugs in %s", fleet.proxyLog(i))
                        .isEmpty();
            }
        }
    }

    private static void awaitNone(String what, Duration limit, Callable<List<String>> found) throws Exception {
        long deadline = System.nanoTime() + limit.toNanos();
        List<String> last = found.call();
        while (!last.isEmpty() && System.nanoTime() < deadline) {
            Thread.sleep(POLL_MILLIS);
            last = found.call();
        }
        assertThat(last).as(what).isEmpty();
    }
}
