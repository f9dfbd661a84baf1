package dev.drover.acceptance.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A read-committed statement waits for a row whose key another transaction changes. It follows the row as one PostgreSQL
 * does, or fails with 40001.
 */
class KeyChangeRaceTest {
    private static final String CONFLICT = "40001";

    private static TestCluster cluster;
    /** Two tenants of one shard, and one of another. */
    private static String here;

    private static String beside;
    private static String there;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(3);
        for (Endpoint side : List.of(cluster.router(), cluster.oracle())) {
            side.execute(
                    "CREATE TABLE task (id int PRIMARY KEY, tenant int NOT NULL, label text, done int)",
                    "CREATE TABLE step (tenant int, task int REFERENCES task)",
                    "CREATE TABLE log (tenant int, day int, done int, PRIMARY KEY (tenant, day)) PARTITION BY RANGE (day)",
                    "CREATE TABLE old_log PARTITION OF log DEFAULT",
                    "CREATE TABLE new_log PARTITION OF log FOR VALUES FROM (100) TO (200)",
                    "CREATE TABLE wish (id int, label text)",
                    "CREATE TABLE at_home (id int PRIMARY KEY, label text, done int)",
                    "CREATE VIEW chore AS SELECT id AS number, label, done FROM task");
        }
        cluster.router()
                .execute(
                        "SELECT create_distributed_table('task', 'tenant'), create_distributed_table('step', 'tenant')",
                        "SELECT create_distributed_table('log', 'tenant'), create_distributed_table('wish', 'id')");
        for (Endpoint side : List.of(cluster.router(), cluster.oracle())) {
            side.execute("INSERT INTO wish SELECT n, 'mine' FROM generate_series(1, 20) n");
        }
        here = cluster.shard(2).value("SELECT min(id) FROM wish");
        beside = cluster.shard(2).value("SELECT max(id) FROM wish");
        there = cluster.shard(1).value("SELECT min(id) FROM wish");
        cluster.onBoth(placed("ALTER TABLE task ALTER tenant SET DEFAULT @beside"));
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE task SET done = done + 1 WHERE label = 'mine'",
                "UPDATE task SET done = done + 1 WHERE tenant IN (@here, @there) RETURNING id",
                "UPDATE task SET tenant = tenant + 1 WHERE label = 'mine'",
                "UPDATE chore SET done = 1",
                "DELETE FROM task WHERE label IN (SELECT label FROM wish)",
                "WITH gone AS (DELETE FROM task WHERE label = 'mine' RETURNING id) SELECT count(*) FROM gone",
                "MERGE INTO task t USING (VALUES ('mine')) v (label) ON t.label = v.label WHEN MATCHED THEN DELETE",
                "SELECT id FROM task WHERE label = 'mine' FOR UPDATE",
                "SELECT id FROM task ORDER BY id LIMIT 1 FOR SHARE",
                "SELECT number FROM chore FOR UPDATE",
                "DECLARE c CURSOR FOR SELECT id FROM task FOR UPDATE; FETCH ALL c",
                "UPDATE log SET done = 1 WHERE day = 1"
            })
    void failsIfItsRowLeavesTheShard(String sql) throws Exception {
        String move = "UPDATE task SET tenant = @there WHERE id = 1; UPDATE log SET tenant = @there WHERE day = 1";
        assertThat(race(cluster.router(), move, sql)).startsWith(CONFLICT);
    }

    @Test
    void failsIfItsRowIsCarriedToAnotherPartition() throws Exception {
        String move = "UPDATE log SET (tenant, day) = (SELECT @there, 150) WHERE day = 1";
        assertThat(race(cluster.router(), move, "UPDATE log SET done = 1")).startsWith(CONFLICT);
    }

    /** A subquery in SET has the row updated where it is, and carried afterwards. */
    @Test
    void aCarriedRowIsMissedOrFollowedAsAnyOther() throws Exception {
        String move = "UPDATE task SET (tenant, done) = (SELECT @there, 3) WHERE id = 1";
        assertThat(race(cluster.router(), move, "UPDATE task SET done = done + 1 WHERE label = 'mine'"))
                .startsWith(CONFLICT);
        assertThat(race(cluster.router(), move, "INSERT INTO step VALUES (@here, 1)"))
                .startsWith("23503");
        assertSameAsOneServer(move, "UPDATE task SET done = done + 1 WHERE id = 1");
        assertSameAsOneServer(move, "UPDATE task SET done = 1 WHERE tenant = @here");
        assertSameAsOneServer(move, "UPDATE task SET done = 1 WHERE label = 'other'");
        assertSameAsOneServer("UPDATE task SET done = 5", "UPDATE task SET (tenant, done) = (SELECT @there, done + 1)");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE task SET done = done + 1 WHERE id = 1",
                "DELETE FROM task WHERE id = 1",
                "SELECT tenant FROM task WHERE id = 1 FOR UPDATE",
                "UPDATE task SET done = 1 WHERE tenant = @here",
                "UPDATE task SET done = 1 WHERE tenant IN (@here, @beside)",
                "SELECT id FROM task FOR UPDATE SKIP LOCKED"
            })
    void aLookUpFollowsTheRowAndAKeyedStatementLetsItGo(String sql) throws Exception {
        assertSameAsOneServer("UPDATE task SET tenant = @there WHERE id = 1", sql);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE task SET done = done + 1 WHERE label = 'other'",
                "SELECT t.id FROM task t WHERE label = 'other' FOR UPDATE",
                "UPDATE task SET tenant = tenant + 1 WHERE label = 'other'",
                "UPDATE log SET done = done + 1 WHERE day = 2"
            })
    void theMoveOfAnotherRowIsNoConflict(String sql) throws Exception {
        assertSameAsOneServer(
                "UPDATE task SET tenant = @there WHERE id = 1; UPDATE log SET tenant = @there WHERE day = 1;"
                        + " UPDATE task SET done = 5 WHERE id = 2; UPDATE log SET done = 5 WHERE day = 2",
                sql);
    }

    @Test
    void aRowThatCameToMatchAndThenLeftIsNotRuledOut() throws Exception {
        String move = "UPDATE task SET done = 1 WHERE id = 1; UPDATE task SET tenant = @there WHERE id = 1";
        assertThat(race(cluster.router(), move, "DELETE FROM task WHERE done = 0"))
                .startsWith(CONFLICT);
    }

    @Test
    void aDeletedRowIsNoConflict() throws Exception {
        assertSameAsOneServer("DELETE FROM task WHERE id = 1", "UPDATE task SET done = 1");
    }

    @Test
    void aChildOfTheOldKeyIsRejected() throws Exception {
        assertThat(race(
                        cluster.router(),
                        "UPDATE task SET tenant = @there WHERE id = 1",
                        "INSERT INTO step VALUES (@here, 1)"))
                .startsWith("23503");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE task SET done = 1 WHERE label IN (SELECT label FROM wish)",
                "DELETE FROM chore WHERE label IN (SELECT label FROM wish)",
                "DELETE FROM at_home WHERE label IN (SELECT label FROM wish)",
                "UPDATE task SET done = 1 WHERE label IN (SELECT label FROM wish FOR SHARE)"
            })
    void aWriteInStepsFailsIfItsRowGetsAnotherPrimaryKey(String sql) throws Exception {
        String change = "UPDATE task SET id = 7 WHERE id = 1; UPDATE at_home SET id = 7";
        assertThat(race(cluster.router(), change, sql)).startsWith(CONFLICT);
    }

    @Test
    void aWriteInStepsFollowsARowWithinItsPartition() throws Exception {
        assertSameAsOneServer(
                "UPDATE log SET day = 7 WHERE day = 1",
                "UPDATE log SET done = 1 WHERE tenant + 0 IN (SELECT id FROM wish)");
    }

    /** During a move, a row enters the moving slot by a DELETE and an INSERT on its own shard. */
    @Test
    void aStatementOnOneShardFailsIfItsRowEntersAMovingSlot() throws Exception {
        HandMove move = HandMove.start(cluster, "task", Long.parseLong(beside), 3);
        try {
            for (String sql :
                    List.of("UPDATE task SET done = 1 WHERE @both", "SELECT id FROM task WHERE @both FOR UPDATE")) {
                String both = sql.replace("@both", "tenant IN (@here, @beside)");
                assertThat(race(cluster.router(), "UPDATE task SET tenant = @beside WHERE id = 1", both))
                        .startsWith(CONFLICT);
                assertSameAsOneServer("UPDATE task SET done = 5", both);
            }
        } finally {
            move.end();
        }
    }

    /** The write waits at another table, so the change comes between its list and its snapshot. */
    @ParameterizedTest
    @ValueSource(strings = {"UPDATE log SET day = 100 WHERE day = 1", "DELETE FROM log WHERE day = 1"})
    void aWriteInStepsStartsAgainIfItsRowLeavesItsPartition(String change) throws Exception {
        for (String write : List.of("UPDATE log SET done = 1", "DELETE FROM log")) {
            assertSameAsOneServerOrLater(
                    "UPDATE at_home SET done = 1; " + change,
                    write + " WHERE tenant + 0 IN (SELECT id FROM wish) AND EXISTS (SELECT FROM at_home FOR SHARE)");
        }
    }

    /** One server would fail a statement whose row changes partitions. Running it after the change is as right. */
    private static void assertSameAsOneServerOrLater(String change, String sql) throws Exception {
        assertThat(race(cluster.router(), change, sql))
                .isEqualTo(race(cluster.oracle(), change + "; COMMIT; BEGIN", sql));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE task SET tenant = @beside + floor(random())",
                "UPDATE task SET tenant = DEFAULT WHERE label = 'mine'",
                "UPDATE task SET tenant = CASE id WHEN 1 THEN @beside ELSE @there END WHERE random() < 2",
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; UPDATE task SET tenant = tenant + floor(random())"
            })
    void aRowThatAVolatileChangeLeavesOnItsShardIsFollowed(String change) throws Exception {
        assertSameAsOneServer(change, "UPDATE task SET done = done + 1 WHERE tenant IN (@here, @beside)");
    }

    @Test
    void aWriteInStepsMayChangePrimaryKeysItself() throws Exception {
        assertSameAsOneServer(
                "UPDATE task SET done = 5",
                "SAVEPOINT s; UPDATE task SET id = id + 10 WHERE label IN (SELECT label FROM wish)");
    }

    @Test
    void departuresAreForgottenOnceNoStatementNeedsThem() throws Exception {
        fill(cluster.router());
        Await.until(
                () -> {
                    cluster.router()
                            .execute(
                                    placed("UPDATE task SET tenant = @there WHERE id = 1"),
                                    placed("UPDATE task SET tenant = @here WHERE id = 1"));
                    return cluster.shard(2).value("SELECT count(*) FROM drover.departure");
                },
                "1");
    }

    private static void assertSameAsOneServer(String change, String sql) throws Exception {
        assertThat(race(cluster.router(), change, sql)).isEqualTo(race(cluster.oracle(), change, sql));
    }

    private static String placed(String sql) {
        return sql.replace("@here", here).replace("@beside", beside).replace("@there", there);
    }

    private static void fill(Endpoint side) throws SQLException {
        side.execute(
                "BEGIN; DELETE FROM task; DELETE FROM log; DELETE FROM at_home",
                placed("INSERT INTO task VALUES (1, @here, 'mine', 0), (2, @beside, 'other', 0)"),
                placed("INSERT INTO log VALUES (@here, 1, 0), (@beside, 2, 0)"),
                "INSERT INTO at_home VALUES (1, 'mine', 0); COMMIT");
    }

    /** The change commits while the last of the statements waits. Gives that one's answer, and then the tables' rows. */
    private static List<String> race(Endpoint side, String change, String statements) throws Exception {
        fill(side);
        List<String> outcome = new ArrayList<>();
        try (ExecutorService client = Executors.newVirtualThreadPerTaskExecutor();
                Connection waiter = side.connect();
                Connection changer = side.connect()) {
            List<String> script = List.of(placed("BEGIN; " + statements).split("; ", -1));
            Sql.execute(changer, placed("BEGIN; " + change).split("; ", -1));
            Sql.execute(waiter, script.subList(0, script.size() - 1).toArray(String[]::new));
            Future<List<String>> answer = client.submit(() -> Races.answer(waiter, script.getLast()));
            Await.until(() -> answer.isDone() || Races.isWaiting(cluster), true);
            Sql.execute(changer, "COMMIT");
            outcome.addAll(answer.get());
            Sql.execute(waiter, outcome.getFirst().matches("\\d{5}") ? "ROLLBACK" : "COMMIT");
        }
        for (String table : List.of("task", "log")) {
            outcome.add(table + side.column("SELECT t::text FROM " + table + " t ORDER BY 1"));
        }
        return outcome;
    }
}
