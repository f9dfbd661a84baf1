package dev.drover.acceptance.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestStandby;
import dev.drover.operations.ClusterJobs;
import dev.drover.operations.JobRunner;
import dev.drover.operations.move.PausePoint;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Synchronous standbys take over from killed primaries, while money moves between accounts. */
@SuppressWarnings("NullAway.Init") // Each test starts its cluster.
class PromotionTest {
    private static final Logger LOG = LoggerFactory.getLogger(PromotionTest.class);

    private TestCluster cluster;
    private final List<TestStandby> standbys = new ArrayList<>();
    private final List<Endpoint> primaries = new ArrayList<>();

    private void start(int shards) throws Exception {
        cluster = TestCluster.start(shards, 2);
        Bank.createTables(cluster.router());
        for (int i = 0; i < shards; i++) {
            standbys.add(new TestStandby(cluster, i, true));
            primaries.add(cluster.shard(i));
        }
        for (TestStandby standby : standbys) {
            standby.add(cluster.shard(0));
        }
    }

    @AfterEach
    void stop() throws Exception {
        for (TestStandby standby : standbys) {
            standby.close();
        }
        for (int i = 0; i < primaries.size(); i++) {
            cluster.server(i).restartWith(Map.of());
        }
        cluster.close();
    }

    @Test
    void noAcknowledgedTransferIsLostWhenAShardAndThenTheHomeShardFailOver() throws Exception {
        start(2);
        try (Bank bank = new Bank(cluster::router)) {
            for (int shard : new int[] {1, 0}) {
                int account = spareAccountOn(shard);
                bank.awaitMoreBusiness(10);
                try (Connection client = cluster.router().connect()) {
                    cluster.server(shard).kill();
                    long promotedNanos = System.nanoTime();
                    promote(shard);
                    Sql.execute(client, Bank.add(account, 0));
                    LOG.warn(
                            "s{} took a write {} ms after its promotion was asked for",
                            shard + 1,
                            (System.nanoTime() - promotedNanos) / 1_000_000);
                }
            }
            bank.awaitMoreBusiness(10);
            bank.closeTheBooks(primaries, cluster.router());
        }
        Await.until(
                () -> cluster.router(1)
                        .column(
                                "SELECT concat_ws(' ', port, state, timeline, failovers) FROM drover.primaries ORDER BY id"),
                primaries.stream()
                        .map(primary -> primary.port() + " serving 2 1")
                        .toList());
    }

    /** The second shard has prepared its part in each case. */
    @Tag("soak")
    @ParameterizedTest
    @CsvSource({"participant, true", "decider, false", "both after the decision, true"})
    void aCommitUnderWayTakesEffectOnAllShardsOrNone(String lost, boolean commits) throws Exception {
        start(2);
        int payer = spareAccountOn(0);
        int payee = spareAccountOn(1);
        try (Connection client = cluster.router().connect();
                Connection obstacle = cluster.shard(0).connect()) {
            Sql.execute(client, "BEGIN", Bank.add(payer, -7), Bank.add(payee, 7));
            Sql.execute(obstacle, "BEGIN", "LOCK drover.commit_decision IN SHARE MODE");
            FutureTask<String> commit = new FutureTask<>(() -> commit(client));
            Thread.startVirtualThread(commit);
            Await.until(
                    () -> cluster.shard(0)
                            .value(
                                    "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'drover.commit_decision'::regclass"),
                    "t");
            if (lost.equals("decider")) {
                failOver(0);
            } else {
                cluster.server(1).kill();
                Sql.execute(obstacle, "ROLLBACK");
                if (!lost.equals("participant")) {
                    Await.until(() -> balance(cluster.shard(0), payer), "93");
                    failOver(0);
                }
                promote(1);
            }
            assertThat(commit.get()).isIn(commits ? List.of("committed") : List.of("40001", "08007"));
        }
        Await.until(() -> primaries.get(1).column("SELECT gid FROM pg_prepared_xacts"), List.of());
        assertThat(balance(cluster.router(1), payer)).isEqualTo(commits ? "93" : "100");
        assertThat(balance(cluster.router(1), payee)).isEqualTo(commits ? "107" : "100");
    }

    /** PostgreSQL reports success when a cancel ends its wait for the standby. */
    @Tag("soak")
    @ParameterizedTest
    @CsvSource({"1, PREPARE TRANSACTION, 57014", "0, COMMIT, 08007"})
    void aCanceledWaitForTheStandbyLeavesNoHalfCommit(int lost, String step, String answer) throws Exception {
        start(2);
        int payer = spareAccountOn(0);
        int payee = spareAccountOn(1);
        TestStandby standby = standbys.get(lost);
        try (Connection client = cluster.router().connect()) {
            Sql.execute(client, "SET client_min_messages = error", "BEGIN", Bank.add(payer, -7), Bank.add(payee, 7));
            standby.stop();
            FutureTask<String> commit = new FutureTask<>(() -> commit(client));
            Thread.startVirtualThread(commit);
            Await.until(
                    () -> cluster.shard(lost)
                            .value(
                                    "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query ~ '"
                                            + step + "'"),
                    "t");
            client.unwrap(PGConnection.class).cancelQuery();
            assertThat(commit.get()).isEqualTo(answer);
        }
        cluster.server(lost).kill();
        standby.restartOn(standby.endpoint().port());
        promote(lost);
        Await.until(() -> primaries.get(1).column("SELECT gid FROM pg_prepared_xacts"), List.of());
        assertThat(balance(primaries.get(0), payer)).isEqualTo("100");
        assertThat(balance(primaries.get(1), payee)).isEqualTo("100");
    }

    /** Slots go from s2 to s3. */
    @Tag("soak")
    @ParameterizedTest
    @CsvSource({
        "1, FOLLOWING",
        "2, VERIFIED",
        "1, CLOSED",
        "1, HANDED_OVER",
        "2, HANDED_OVER",
        "0, HANDED_OVER",
        "2, STREAMING_BACK"
    })
    void aMoveComesToAnEndWithEveryRowOnItsOwner(int lost, PausePoint at) throws Exception {
        start(3);
        CompletableFuture<Void> reached = new CompletableFuture<>();
        CompletableFuture<Void> failedOver = new CompletableFuture<>();
        try (Router serving = Router.start(
                        RouterConfig.of(DatabaseUrl.parse(cluster.shard(0).url())));
                Bank bank = new Bank(cluster::router)) {
            DatabaseUrl home = serving.catalog().homeUrl();
            JobRunner runner = JobRunner.start(home, new ClusterJobs(home, major -> Optional.empty()), point -> {
                if (point == at && reached.complete(null)) {
                    failedOver.join();
                }
            });
            try {
                bank.awaitMoreBusiness(5);
                cluster.router()
                        .execute("SELECT drover.move_slots('account', '1366-2730', 's3', rollback_window => '3 s')");
                reached.get(2, TimeUnit.MINUTES);
                failOver(lost);
                failedOver.complete(null);
                Await.until(
                        () -> primaries
                                .getFirst()
                                .value(
                                        "SELECT CASE WHEN finished_at IS NULL THEN to_json(m)::text ELSE state END FROM drover.moves m"),
                        "done");
                bank.awaitMoreBusiness(5);
                bank.closeTheBooks(primaries, cluster.router());
            } finally {
                failedOver.complete(null);
                runner.close();
            }
        }
        assertThat(primaries.get(1).value("SELECT count(*) FROM account")).isEqualTo("0");
        assertThat(cluster.router().value("SELECT count(*) FROM account")).isEqualTo("48");
    }

    private void failOver(int shard) throws Exception {
        cluster.server(shard).kill();
        promote(shard);
    }

    private void promote(int shard) throws SQLException {
        standbys.get(shard).promote();
        primaries.set(shard, standbys.get(shard).endpoint());
    }

    private static String commit(Connection client) {
        try {
            Sql.execute(client, "COMMIT");
            return "committed";
        } catch (SQLException e) {
            return e.getSQLState();
        }
    }

    private static @Nullable String balance(Endpoint server, int account) throws SQLException {
        return server.value("SELECT balance FROM account WHERE id = " + account);
    }

    private int spareAccountOn(int shard) throws SQLException {
        return Integer.parseInt(Objects.requireNonNull(primaries.get(shard).value("SELECT max(id) FROM account")));
    }
}
