package dev.drover.acceptance.commit;

import static dev.drover.acceptance.commit.Ledger.HOME;
import static dev.drover.acceptance.commit.Ledger.SECOND;
import static dev.drover.acceptance.commit.Ledger.SHARDS;
import static dev.drover.acceptance.commit.Ledger.THIRD;
import static dev.drover.acceptance.harness.Await.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.drover.acceptance.commit.Tripwire.Pause;
import dev.drover.acceptance.harness.Sql;
import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.commit.Deadlocks;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.wire.Row;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

class CommitTest {
    private static final AtomicInteger ENTRIES = new AtomicInteger();

    private static Ledger ledger;

    private final int entry = ENTRIES.incrementAndGet();
    private Committer router;
    private @Nullable Committer recoverer;

    private record Paused(Pause pause, CompletableFuture<Optional<SqlError>> outcome) {}

    @BeforeAll
    static void start() throws Exception {
        ledger = new Ledger();
    }

    @AfterAll
    static void stop() throws Exception {
        ledger.close();
    }

    @BeforeEach
    void startRouter() throws Exception {
        router = new Committer(ledger);
    }

    @AfterEach
    void stopRouter() throws Exception {
        router.close();
        if (recoverer != null) {
            recoverer.close();
        }
    }

    private void startRecovery() throws Exception {
        recoverer = recoverer != null ? recoverer : Committer.recovering(ledger);
    }

    private void waitForNoShard() throws Exception {
        router.close();
        router = Committer.impatient(ledger);
    }

    private Paused commitUntil(Step step) throws Exception {
        List<ShardLink> links = router.insertEverywhere(entry, "SET synchronous_commit = off");
        Pause pause = router.wire(SHARDS.get(step.shardId)).pauseAt("", step.text, step.holdsAnswer);
        Paused paused = new Paused(pause, router.commit(links, null));
        pause.await();
        if (!step.commits) {
            // The third shard is prepared alongside the second, and must not trail into the next test.
            until(() -> ledger.admin(THIRD).value("SELECT count(*) FROM pg_prepared_xacts"), "1");
        }
        return paused;
    }

    private void assertSettled(boolean committed) throws Exception {
        if (!ledger.prepared().isEmpty()) {
            startRecovery();
        }
        until(ledger::prepared, List.of());
        assertThat(ledger.holding(entry)).isEqualTo(committed ? SHARDS : List.of());
    }

    private static String codeOf(CompletableFuture<?> failing) {
        SqlError error = (SqlError) catchThrowable(failing::join).getCause();
        assertThat(error.isFatal()).isFalse();
        return error.code();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "SET ROLE auditor", "SET LOCAL ROLE auditor", "SET LOCAL search_path = public, drover"})
    void anAcknowledgedCommitShowsOnEveryShard(String first) throws Exception {
        assertThat(router.commit(router.insertEverywhere(entry, first), null).join())
                .isEmpty();
        assertThat(ledger.holding(entry)).isEqualTo(SHARDS);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void aShardThatCannotBePreparedDecides(int shardId) throws Exception {
        List<ShardLink> links = router.insertEverywhere(entry, "");
        router.run(links.get(shardId), "CREATE TEMP TABLE scratch (); NOTIFY news")
                .join();
        assertThat(router.commit(links, shardId == 0 ? null : SHARDS.get(shardId))
                        .join())
                .isEmpty();
        assertThat(ledger.holding(entry)).isEqualTo(SHARDS);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void aTransactionThatFailedOnOneShardCommitsNowhere(int shardId) throws Exception {
        List<ShardLink> links = router.insertEverywhere(entry, "");
        assertThat(codeOf(router.run(links.get(shardId), "SELECT 1 / 0"))).isEqualTo("22012");
        assertThat(codeOf(router.commit(links, null))).isEqualTo("25P02");
        assertThat(ledger.prepared()).isEmpty();
        assertThat(ledger.holding(entry)).isEmpty();
    }

    @Test
    void aDeferredViolationOnTheDeciderIsTheClientsError() throws Exception {
        List<ShardLink> links = router.insertEverywhere(entry, "");
        router.run(links.getFirst(), "CREATE TEMP TABLE late (n int UNIQUE INITIALLY DEFERRED)")
                .join();
        router.run(links.getFirst(), "INSERT INTO late VALUES (1), (1)").join();
        assertThat(codeOf(router.commit(links, null))).isEqualTo("23505");
        assertSettled(false);
    }

    @Test
    void aDeferredCheckWaitsOutsideTheBarrier() throws Exception {
        router.close();
        ledger.admin(HOME).execute("CREATE TABLE late (n int UNIQUE INITIALLY DEFERRED)", "GRANT ALL ON late TO clerk");
        router = new Committer(ledger);
        ShardLink rival = router.begin(HOME, "INSERT INTO late VALUES (1)");
        List<ShardLink> links = router.insertEverywhere(entry, "");
        router.run(links.getFirst(), "INSERT INTO late VALUES (1)").join();
        CompletableFuture<Optional<SqlError>> outcome = router.commit(links, null);
        until(() -> ledger.admin(HOME).value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "1");
        assertThat(read(SHARDS, this::lookForEntry, new ArrayList<>()).join()).isEmpty();
        router.run(rival, "ROLLBACK").join();
        assertThat(outcome.join()).isEmpty();
        ledger.admin(HOME).execute("DROP TABLE late");
    }

    @ParameterizedTest
    @EnumSource
    void anotherRouterSettlesWhatACrashedOneLeft(Step step) throws Exception {
        Paused paused = commitUntil(step);
        router.close();
        paused.pause.cut();
        assertSettled(step.commits);
    }

    @ParameterizedTest
    @EnumSource
    void aLostConnectionStillGetsTheTrueAnswer(Step step) throws Exception {
        Paused paused = commitUntil(step);
        paused.pause.cut();
        if (step.commits) {
            assertThat(paused.outcome.join()).isEmpty();
            assertThat(ledger.holding(entry)).isEqualTo(SHARDS);
        } else {
            assertThat(codeOf(paused.outcome)).isIn("08006", "40001");
        }
        assertSettled(step.commits);
    }

    @ParameterizedTest
    @EnumSource(names = {"BEFORE_DECISION", "AFTER_DECISION"})
    void withTheDeciderDownTheOutcomeIsUnknownUntilItReturns(Step step) throws Exception {
        waitForNoShard();
        Paused paused = commitUntil(step);
        ledger.server(HOME).kill();
        paused.pause.cut();
        String code = codeOf(paused.outcome);
        List<String> waiting = ledger.prepared();
        ledger.server(HOME).start();
        assertThat(code).isEqualTo("08007");
        assertThat(waiting).hasSize(2);
        assertSettled(step.commits);
    }

    @Test
    void aShardThatDiesAfterTheDecisionCommitsWhenItReturns() throws Exception {
        waitForNoShard();
        Paused paused = commitUntil(Step.BEFORE_FINISH);
        ledger.server(SECOND).kill();
        paused.pause.cut();
        Optional<SqlError> warning = paused.outcome.join();
        ledger.server(SECOND).start();
        assertThat(warning.orElseThrow()).hasMessageContaining("is committed, but doesn't show on shard");
        assertSettled(true);
    }

    @Test
    void aSlowCommitAndOtherPeoplesPreparedTransactionsAreListedOrLeftAlone() throws Exception {
        ledger.clerk(SECOND).execute("BEGIN", "PREPARE TRANSACTION 'drover:mine'");
        Paused paused = commitUntil(Step.BEFORE_DECISION);
        startRecovery();
        String slow = ": its router is still committing it";
        until(ledger::inDoubt, List.of("s2" + slow, "s3" + slow));
        paused.pause.resume();
        assertThat(paused.outcome.join()).isEmpty();
        until(ledger::inDoubt, List.of());
        ledger.clerk(SECOND).execute("COMMIT PREPARED 'drover:mine'");
        assertSettled(true);
    }

    private static String preparedId() throws Exception {
        return "decode('" + ledger.prepared().getFirst().split(":", -1)[1] + "', 'hex')";
    }

    @Test
    void aRouterThatWakesUpAfterItWasGivenUpCannotCommit() throws Exception {
        Paused paused = commitUntil(Step.BEFORE_DECISION);
        ledger.admin(HOME).execute("INSERT INTO drover.commit_decision VALUES (" + preparedId() + ", false)");
        paused.pause.resume();
        assertThat(codeOf(paused.outcome)).isEqualTo("40001");
        assertSettled(false);
    }

    @Test
    void anOrdinaryRoleCannotDecideACommit() throws Exception {
        Paused paused = commitUntil(Step.BEFORE_DECISION);
        String id = preparedId();
        assertThatThrownBy(() ->
                        ledger.clerk(HOME).execute("INSERT INTO drover.commit_decision VALUES (" + id + ", true)"))
                .hasMessageContaining("permission denied");
        ledger.clerk(HOME).execute("SELECT drover.decide_commit(" + id + ")");
        paused.pause.cut();
        assertThat(codeOf(paused.outcome)).isEqualTo("40001");
        assertSettled(false);
    }

    @Test
    void theDecisionIsDurableWhateverTheClientSet() throws Exception {
        try (Connection connection = ledger.clerk(HOME).connect()) {
            Sql.execute(connection, "SET synchronous_commit = off", "BEGIN", "SELECT drover.decide_commit('x')");
            assertThat(Sql.value(connection, "SHOW synchronous_commit")).isEqualTo("on");
        }
    }

    @Test
    void onlyOldDecisionsOfFinishedCommitsArePruned() throws Exception {
        router.close();
        try (Connection decider = ledger.clerk(HOME).connect()) {
            Sql.execute(decider, "BEGIN");
            int pid = decider.unwrap(PGConnection.class).getBackendPID();
            String needed = "ab".repeat(24) + HexFormat.of().toHexDigits(pid);
            ledger.admin(HOME).execute("TRUNCATE drover.commit_decision", """
                    INSERT INTO drover.commit_decision VALUES
                        ('\\x01', true, now() - interval '1 hour'), ('\\x02', false, now() - interval '1 hour'),
                        ('\\x03', true, now()), ('\\x%s', true, now() - interval '1 hour')""".formatted(needed));
            String name = "drover:" + needed + ":0:" + pid + ":2";
            ledger.clerk(THIRD)
                    .execute("BEGIN", "INSERT INTO entry VALUES (" + entry + ")", "PREPARE TRANSACTION '" + name + "'");
            startRecovery();
            until(
                    () -> ledger.admin(HOME).column("SELECT encode(id, 'hex') FROM drover.commit_decision ORDER BY 1"),
                    List.of("02", "03", needed));
        }
        until(() -> ledger.holding(entry), List.of(THIRD));
    }

    private <T> CompletableFuture<T> read(List<Shard> shards, Supplier<CompletableFuture<T>> look, List<T> discarded) {
        return router.onLoop(() -> router.barrier.around(shards, look, discarded::add));
    }

    private CompletableFuture<List<Shard>> lookForEntry() {
        try {
            return CompletableFuture.completedFuture(ledger.holding(entry));
        } catch (SQLException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    @Test
    void aReaderWaitsOutACommitThatIsHalfDone() throws Exception {
        Paused paused = commitUntil(Step.AFTER_DECISION);
        assertThat(ledger.holding(entry)).containsExactly(HOME);
        CompletableFuture<List<Shard>> seen = read(SHARDS, this::lookForEntry, new ArrayList<>());
        startRecovery();
        assertThat(seen.join()).isEqualTo(SHARDS);
        paused.pause.resume();
        assertThat(paused.outcome.join()).isEmpty();
    }

    @Test
    void aCommitInDoubtDelaysNoReaderOfOtherShards() throws Exception {
        ledger.clerk(THIRD)
                .execute("BEGIN", "LOCK drover.commit_barrier IN ROW EXCLUSIVE MODE", "PREPARE TRANSACTION 'x'");
        CompletableFuture<List<Shard>> blocked = read(SHARDS, this::lookForEntry, new ArrayList<>());
        assertThat(read(List.of(HOME, SECOND), this::lookForEntry, new ArrayList<>())
                        .join())
                .isEmpty();
        assertThat(blocked).isNotDone();
        ledger.clerk(THIRD).execute("ROLLBACK PREPARED 'x'");
        assertThat(blocked.join()).isEmpty();
    }

    @Test
    void aStuckReaderLetsCommitsPassAndStartsAgain() throws Exception {
        List<ShardLink> links = router.insertEverywhere(entry, "");
        List<List<Shard>> discarded = new CopyOnWriteArrayList<>();
        AtomicInteger calls = new AtomicInteger();
        CompletableFuture<List<Shard>> seen = read(
                SHARDS,
                () -> calls.incrementAndGet() > 1
                        ? lookForEntry()
                        : router.commit(links, null).thenApply(done -> List.of()),
                discarded);
        assertThat(seen.join()).isEqualTo(SHARDS);
        assertThat(discarded).contains(List.of());
    }

    @Test
    void aDeadlockAcrossRoutersCostsOnlyTheYoungerTransaction() throws Exception {
        String insert = "INSERT INTO entry VALUES (" + entry + ")";
        try (Committer other = new Committer(ledger)) {
            List<ShardLink> older = List.of(router.begin(HOME, insert), router.begin(SECOND, ""));
            List<ShardLink> younger = List.of(other.begin(HOME, ""), other.begin(SECOND, insert));
            CompletableFuture<?> olderWaits = router.run(older.get(1), insert);
            other.run(younger.get(0), insert);
            CompletableFuture<SqlError> olderAborted = report(router, older, 1);
            CompletableFuture<SqlError> youngerAborted = report(other, younger, 2);
            assertThat(other.onLoop(() -> youngerAborted).join().code()).isEqualTo("40P01");
            other.run(younger.get(1), "ROLLBACK").join();
            olderWaits.join();
            assertThat(olderAborted).isNotDone();
        }
    }

    private static CompletableFuture<SqlError> report(Committer owner, List<ShardLink> links, long startedMillis) {
        CompletableFuture<SqlError> aborted = new CompletableFuture<>();
        Map<Shard, Integer> pids =
                Map.of(HOME, links.get(0).pid(), SECOND, links.get(1).pid());
        owner.waiters.add(new Deadlocks.Waiter(1, startedMillis, pids, aborted::complete));
        return aborted;
    }

    @Test
    void anAbandonedReadFailsRatherThanLackRowsAndTheNextIsWhole() {
        Request read = Request.of("SELECT 1");
        Backend backend =
                router.onLoop(() -> router.connect(HOME, Ledger.CLERK)).join();
        ShardLink link = ShardLink.standalone(backend);
        assertThatThrownBy(() -> router.onLoop(() -> {
                            CompletableFuture<List<Row>> rows = link.rows(read);
                            backend.abandonWork();
                            return rows;
                        })
                        .join())
                .hasCauseInstanceOf(SqlError.class);
        CompletableFuture<Backend> quiet = new CompletableFuture<>();
        backend.loop().execute(() -> backend.whenQuiet(() -> quiet.complete(backend)));
        quiet.join();
        assertThat(router.onLoop(() -> link.rows(read).whenComplete((rows, failure) -> link.release()))
                        .join())
                .hasSize(1);
    }
}
