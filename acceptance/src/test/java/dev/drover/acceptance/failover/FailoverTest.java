package dev.drover.acceptance.failover;

import static dev.drover.acceptance.failover.Notes.attempt;
import static dev.drover.acceptance.failover.Notes.portOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.harness.TestStandby;
import dev.drover.jdbc.DroverDataSource;
import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.operations.move.PausePoint;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class FailoverTest {
    private final Notes notes = new Notes();
    private final TestCluster cluster = notes.cluster;

    FailoverTest() throws Exception {}

    @AfterEach
    void stop() throws Exception {
        notes.close();
    }

    @Test
    void aFormerPrimaryThatStillRunsGetsNoMoreWrites() throws Exception {
        TestStandby standby = notes.standby(1);
        notes.cli.run("replica add s2", standby.address()).orFail();
        DatabaseUrl catalog = notes.router.catalog().homeUrl();
        AdminSession lateJob = AdminSession.open(catalog, 0);
        lateJob.script("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE drover.shard");
        try (Connection open = notes.clerk.connect()) {
            Sql.execute(open, "BEGIN", notes.write(1));
            standby.promote();
            Await.until(() -> attempt(notes.clerk, notes.where(1)), portOf(standby.endpoint()));
            assertThatThrownBy(() -> Sql.execute(open, "COMMIT")).hasMessageContaining("shard \"s2\"");
        }
        notes.clerk.execute(notes.write(1));
        assertThat(standby.endpoint().value(notes.read(1))).isEqualTo("1");
        assertThat(cluster.shard(1).value(notes.read(1))).isEqualTo("0");
        Await.until(
                () -> notes.admin.column("SELECT port || ' ' || state FROM drover.replicas"),
                List.of(cluster.shard(1).port() + " deposed"));
        Await.until(() -> cluster.shard(1).value("SELECT deposed FROM drover.standing_note"), "t");

        notes.router.catalog().refresh();
        try (lateJob;
                Sessions shards = new Sessions(Member.all(catalog, lateJob))) {
            assertThat(shards.on(1).value("SHOW port"))
                    .as("the server of a job that read the catalog just before the failover")
                    .isEqualTo(portOf(standby.endpoint()));
        }

        standby.stop();
        notes.cli.run("shard set s2 --failover-hold 0").orFail();
        assertThatThrownBy(() -> notes.clerk.execute(notes.write(1)))
                .hasMessageContaining("can't connect to shard \"s2\"");
        assertThat(cluster.shard(1).value(notes.read(1))).isEqualTo("0");
        notes.clerk.execute(notes.write(0));
    }

    @Test
    void anOlderCopyServesNothingUntilItIsRepaired() throws Exception {
        TestStandby copy = notes.standby(1);
        int rowsOfS2 = cluster.shard(1).column("SELECT id FROM note").size();
        copy.stop();
        notes.admin.execute("INSERT INTO colour VALUES ('red')");
        move(notes.keys[1], "s1");
        move(notes.keys[0], "s2");
        notes.admin.execute(notes.write(1));
        int rowsThatLeft =
                rowsOfS2 + 1 - cluster.shard(1).column("SELECT id FROM note").size();
        notes.awaitStamps();
        cluster.server(1).kill();
        copy.restartOn(copy.endpoint().port());
        copy.promote();

        assertThat(notes.cli.run("shard set-url s2", copy.address()).orFail().out())
                .contains("older copy");
        assertThatThrownBy(() -> notes.clerk.value("SELECT count(*) FROM note"))
                .hasMessageContainingAll("shard \"s2\"", "older copy", "drover shard repair s2");
        Await.until(() -> notes.admin.value("SELECT state FROM drover.primaries WHERE shard = 's2'"), "behind");
        assertThat(notes.clerk.value(notes.read(1))).isEqualTo("1");

        assertThat(notes.cli.run("shard repair s2 --yes").orFail().out())
                .contains(
                        "Deleted " + rowsThatLeft + " rows of public.note",
                        "it lacks their rows",
                        "Copied reference table public.colour");
        assertThat(notes.clerk.rows("SELECT count(*), sum(n) FROM note")).containsExactly(List.of("39", "1"));
        notes.clerk.execute("INSERT INTO note VALUES (" + notes.keys[0] + ")", "INSERT INTO colour VALUES ('blue')");
        assertThat(copy.endpoint().column("SELECT name FROM colour")).containsExactlyInAnyOrder("red", "blue");
        assertThatThrownBy(() -> copy.endpoint().execute("INSERT INTO note VALUES (" + notes.keys[1] + ")"))
                .hasFieldOrPropertyWithValue("SQLState", "DR001");
    }

    @Test
    void aPromotionThatAPersonHasOverruledIsNotFollowedAgain() throws Exception {
        TestStandby standby = notes.standby(0).add(cluster.shard(0));
        standby.promote();
        Await.until(() -> cluster.shard(0).value("SELECT deposed FROM drover.standing_note"), "t");
        standby.stop();
        notes.cli
                .run(
                        "shard set-url s1",
                        DatabaseUrl.parse(cluster.shard(0).url()).toString())
                .orFail();
        Await.until(() -> attempt(notes.clerk, notes.where(0)), portOf(cluster.shard(0)));
        notes.clerk.execute(notes.write(0));
        // As a router does that has yet to hear of it.
        cluster.shard(0).execute("SELECT drover.depose(0, 2, NULL)");

        standby.restartOn(standby.endpoint().port());
        Await.until(
                () -> attempt(notes.admin, "SELECT port || state FROM drover.replicas"),
                portOf(standby.endpoint()) + "deposed");
        assertThat(notes.clerk.value(notes.read(0))).isEqualTo("1");
        assertThat(notes.clerk.value(notes.where(0))).isEqualTo(portOf(cluster.shard(0)));
    }

    @Tag("soak")
    @Test
    void aPromotedReplicaThatIsBehindIsTheOneThatIsRepaired() throws Exception {
        TestStandby standby = notes.standby(1).add(cluster.shard(0));
        standby.stop();
        notes.admin.execute("CREATE TABLE passing ()", "DROP TABLE passing");
        notes.awaitStamps();
        cluster.server(1).kill();
        standby.restartOn(standby.endpoint().port());
        standby.promote();
        Await.until(
                () -> notes.admin.value("SELECT port || state FROM drover.primaries WHERE shard = 's2'"),
                portOf(standby.endpoint()) + "behind");
        notes.cli.run("shard repair s2 --yes").orFail();
        Await.until(() -> attempt(notes.clerk, notes.where(1)), portOf(standby.endpoint()));
    }

    @Tag("soak")
    @Test
    void aSourceWhoseStandbyMissedTheCutoverGivesTheSlotsUpAgain() throws Exception {
        TestStandby standby = loseCutoverOnS2(notes.keys[1], "s1");
        Await.until(() -> notes.admin.value("SELECT state FROM drover.moves"), "done");
        assertThat(notes.clerk.rows("SELECT count(*), sum(n) FROM note")).containsExactly(List.of("40", "1"));
        assertThatThrownBy(() -> standby.endpoint().execute("INSERT INTO note VALUES (" + notes.keys[1] + ")"))
                .hasFieldOrPropertyWithValue("SQLState", "DR001");
    }

    @Tag("soak")
    @Test
    void aTargetWhoseStandbyMissedTheCutoverIsBehindAndTheSourceKeepsItsCopy() throws Exception {
        loseCutoverOnS2(notes.keys[0], "s2");
        Await.until(() -> notes.admin.value("SELECT state FROM drover.primaries WHERE shard = 's2'"), "behind");
        assertThat(cluster.shard(0).value(notes.read(0))).isEqualTo("0");
    }

    /** The key is written once on its new owner, and then s2 fails over to a standby that stopped before the cutover. */
    private TestStandby loseCutoverOnS2(int key, String to) throws Exception {
        TestStandby standby = notes.standby(1).add(cluster.shard(0));
        Semaphore reached = new Semaphore(0);
        Semaphore goOn = new Semaphore(0);
        notes.atPausePoint = point -> {
            if (point == PausePoint.VERIFIED || point == PausePoint.OPENED) {
                reached.release();
                goOn.acquireUninterruptibly();
            }
        };
        notes.startMove(key, to);
        assertThat(reached.tryAcquire(1, TimeUnit.MINUTES)).isTrue();
        notes.awaitStamps();
        standby.catchUp();
        standby.stop();
        goOn.release();
        assertThat(reached.tryAcquire(1, TimeUnit.MINUTES)).isTrue();
        notes.atPausePoint = point -> {};
        notes.clerk.execute("UPDATE note SET n = 1 WHERE id = " + key);
        cluster.server(1).kill();
        goOn.release();
        Await.until(() -> notes.admin.value("SELECT outcome FROM drover.move"), "moved");
        standby.restartOn(standby.endpoint().port());
        standby.promote();
        return standby;
    }

    private void move(int key, String to) throws Exception {
        String move = notes.startMove(key, to);
        Await.until(() -> notes.admin.value("SELECT state FROM drover.moves WHERE id = " + move), "done");
    }

    @Test
    void keyedWorkGoesOnWithoutTheHomeShardUntilThatIsPointedElsewhere() throws Exception {
        TestStandby standby = notes.standby(0);
        try (DroverDataSource inProcess = inProcess(cluster.shard(0));
                Connection application = inProcess.getConnection()) {
            cluster.server(0).kill();
            notes.clerk.execute(notes.write(1));
            assertThat(Sql.value(application, notes.read(1))).isEqualTo("1");
            assertThatThrownBy(() -> notes.clerk.execute(notes.write(0))).hasMessageContaining("shard \"s1\"");
            assertThat(notes.cli.run("shard set-url s1", standby.address()).err())
                    .contains("is a standby");

            standby.promote();
            notes.cli.run("shard set-url s1", standby.address()).orFail();
            Await.until(() -> attempt(notes.clerk, notes.where(0)), portOf(standby.endpoint()));
            Await.until(() -> works(application), true);
        }
        notes.admin.execute("ALTER TABLE note ADD extra int");
        assertThat(notes.cli
                        .run(
                                "shard set-url s2",
                                DatabaseUrl.parse(cluster.shard(1).url()).toString())
                        .status())
                .isZero();
        notes.clerk.execute(notes.write(1));

        String both = cluster.shard(0).host() + ":" + cluster.shard(0).port() + ","
                + standby.endpoint().host() + ":" + standby.endpoint().port();
        try (DroverDataSource late =
                        new DroverDataSource("jdbc:drover://" + both + "/app", Notes.CLERK, TestServer.PASSWORD);
                Connection application = late.getConnection()) {
            assertThat(Sql.value(application, notes.where(0))).isEqualTo(portOf(standby.endpoint()));
        }
        notes.cli
                .run(
                        "shard repair s2 --yes --catalog",
                        "postgresql://admin:" + TestServer.PASSWORD + "@" + both + "/app")
                .orFail();
        cluster.server(0).start();
        try (DroverDataSource late = inProcess(cluster.shard(0));
                Connection application = late.getConnection()) {
            assertThat(Sql.value(application, notes.where(0))).isEqualTo(portOf(standby.endpoint()));
        }
    }

    private boolean works(Connection application) {
        try {
            return Sql.value(application, notes.read(0)) != null;
        } catch (SQLException notYet) {
            return false;
        }
    }

    private static DroverDataSource inProcess(Endpoint home) {
        return new DroverDataSource(
                "jdbc:drover://" + home.host() + ":" + home.port() + "/" + home.database(),
                Notes.CLERK,
                TestServer.PASSWORD);
    }

    @Tag("soak")
    @Test
    void workWaitsForAPromotionAtTheSameAddressWhichTheFormerPrimaryCantTakeBack() throws Exception {
        TestStandby standby = notes.standby(1);
        notes.cli.run("shard set s2 --failover-hold 1min").orFail();
        notes.router.catalog().refresh();
        cluster.server(1).kill();
        standby.restartOn(cluster.shard(1).port());
        Await.until(() -> notes.admin.value("SELECT state FROM drover.primaries WHERE shard = 's2'"), "standby");
        FutureTask<String> held = new FutureTask<>(() -> notes.clerk.value(notes.write(1) + " RETURNING n"));
        Thread.startVirtualThread(held);
        notes.clerk.execute(notes.write(0));
        standby.promote();
        assertThat(held.get()).isEqualTo("1");

        Await.until(() -> notes.admin.value("SELECT timeline FROM drover.primaries WHERE shard = 's2'"), "2");
        notes.cli.run("shard set s2 --failover-hold 0").orFail();
        standby.stop();
        cluster.server(1).start();
        for (Endpoint router : List.of(notes.clerk, cluster.router())) {
            assertThatThrownBy(() -> router.execute(notes.write(1)))
                    .hasMessageContainingAll("shard \"s2\"", "former primary");
        }
        assertThat(cluster.shard(1).value(notes.read(1))).isEqualTo("0");
    }

    @Tag("soak")
    @Test
    void aRouterWithAnOrdinaryLoginFollowsAPromotedReplicaOfTheHomeShard() throws Exception {
        TestStandby standby = notes.standby(0).add(cluster.shard(0));
        notes.router.close();
        try (DroverDataSource inProcess = inProcess(standby.endpoint());
                Connection application = inProcess.getConnection()) {
            assertThat(Sql.value(application, notes.where(0))).isEqualTo(portOf(cluster.shard(0)));
            standby.takeOver();
            assertThat(Sql.value(application, notes.where(0))).isEqualTo(portOf(standby.endpoint()));
            cluster.router().execute("ALTER TABLE note ADD extra int DEFAULT 5");
            assertThat(Sql.value(application, "SELECT sum(extra) FROM note")).isEqualTo("200");
        }
    }

    @Tag("soak")
    @Test
    void anOlderHomeShardServesNothingUntilItIsRepaired() throws Exception {
        TestStandby copy = notes.standby(0);
        copy.stop();
        notes.admin.execute("CREATE TABLE passing ()", "DROP TABLE passing");
        notes.awaitStamps();
        cluster.server(0).kill();
        copy.restartOn(cluster.shard(0).port());
        copy.promote();
        Await.until(() -> String.valueOf(attempt(notes.clerk, notes.read(0))).contains("older copy"), true);
        notes.clerk.execute(notes.write(1));
        notes.cli.run("shard repair s1 --yes --catalog", copy.endpoint().url()).orFail();
        notes.clerk.execute(notes.write(0));
        notes.admin.execute("ALTER TABLE note ADD extra int");
    }

    @Tag("soak")
    @Test
    void aShardThatFallsSilentFailsOnlyItsOwnKeys() throws Exception {
        List<String> frozen = new ArrayList<>();
        try (Connection waiting = notes.clerk.connect()) {
            Sql.execute(waiting, "BEGIN", notes.write(1));
            long postmaster = postmasterOfS2();
            frozen.add(Long.toString(postmaster));
            ProcessHandle.of(postmaster)
                    .orElseThrow()
                    .children()
                    .forEach(child -> frozen.add(Long.toString(child.pid())));
            signal("-STOP", frozen);
            assertThatThrownBy(() -> Sql.execute(waiting, notes.write(1))).hasMessageContaining("shard \"s2\"");
            assertThatThrownBy(() -> notes.clerk.execute(notes.write(1)))
                    .hasMessageContainingAll("shard \"s2\"", "gives no answer");
            notes.clerk.execute(notes.write(0));
        } finally {
            signal("-CONT", frozen);
        }
        Await.until(() -> attempt(notes.clerk, notes.read(1)), "0");
    }

    @Tag("soak")
    @Test
    void aShardThatIsOnlySlowToTakeConnectionsKeepsThoseThatItHas() throws Exception {
        List<String> postmaster = List.of(Long.toString(postmasterOfS2()));
        try (Connection client = notes.clerk.connect()) {
            Sql.execute(client, "BEGIN", notes.write(1));
            signal("-STOP", postmaster);
            Sql.execute(client, notes.read(1) + " AND pg_sleep(30) IS NOT NULL", "COMMIT");
        } finally {
            signal("-CONT", postmaster);
        }
        assertThat(cluster.shard(1).value(notes.read(1))).isEqualTo("1");
    }

    private long postmasterOfS2() throws IOException {
        return Long.parseLong(Files.readAllLines(cluster.server(1).log().resolveSibling("data/postmaster.pid"))
                .getFirst());
    }

    private static void signal(String signal, List<String> processes) throws IOException {
        Command.of("sh", "-c", "kill \"$@\"", "sh", signal)
                .with(processes.toArray(String[]::new))
                .run();
    }
}
