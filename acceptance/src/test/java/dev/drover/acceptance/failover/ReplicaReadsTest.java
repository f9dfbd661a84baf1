package dev.drover.acceptance.failover;

import static dev.drover.acceptance.failover.Notes.portOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestStandby;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The second shard has an asynchronous replica. */
@SuppressWarnings("NullAway.Init") // They are set before all tests.
class ReplicaReadsTest {
    private static Notes notes;
    private static TestStandby standby;
    private static String primary;
    private static String replica;

    @BeforeAll
    static void start() throws Exception {
        notes = new Notes();
        standby = notes.standby(1).add(notes.cluster.shard(0));
        primary = portOf(notes.cluster.shard(1));
        replica = portOf(standby.endpoint());
    }

    @AfterAll
    static void stop() throws Exception {
        notes.close();
    }

    @AfterEach
    void resume() throws SQLException {
        standby.resume();
    }

    /** A client whose reads have reached the replica. */
    private static Connection reader() throws Exception {
        Connection client =
                notes.clerk.connect(Map.of("options", "-c drover.replica_reads=on -c drover.max_replica_lag=0"));
        awaitReplica(client);
        return client;
    }

    private static void awaitReplica(Connection client) throws Exception {
        Await.until(() -> Sql.value(client, notes.where(1)), replica);
    }

    @Test
    void onlyReadsThatAskGoThere() throws Exception {
        String where = notes.where(1);
        try (Connection client = reader()) {
            Sql.execute(client, "SET drover.replica_reads = off");
            assertThat(Sql.value(client, where)).isEqualTo(primary);
            Sql.execute(client, "BEGIN READ ONLY", "SET LOCAL drover.replica_reads = on");
            awaitReplica(client);
            Sql.execute(client, "COMMIT", "SET drover.replica_reads = read_only");
            assertThat(Sql.value(client, where)).isEqualTo(primary);
            client.setReadOnly(true);
            client.setAutoCommit(false);
            awaitReplica(client);
            client.setAutoCommit(true);
            client.setReadOnly(false);
            Sql.execute(client, "SET drover.replica_reads = on");
            assertThat(Sql.value(client, where + " FOR SHARE")).isEqualTo(primary);
            for (String begin : List.of("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")) {
                Sql.execute(client, begin);
                assertThat(Sql.value(client, where)).as(begin).isEqualTo(primary);
                Sql.execute(client, "COMMIT");
            }
            assertThat(Sql.column(client, "SELECT current_setting('port') FROM note"))
                    .doesNotContain(replica);
            assertThatThrownBy(() -> Sql.execute(client, "SET drover.replica_reads = standby"))
                    .hasMessageContaining("Give on, off");
            assertThat(Sql.value(client, "SHOW drover.replica_reads")).isEqualTo("on");
        }
        assertThat(notes.clerk.value("SHOW drover.max_replica_lag")).isEqualTo("5s");
    }

    @Test
    void aRoleCanAskForAllItsConnections() throws Exception {
        for (int i = 0; i < 2; i++) {
            notes.cluster
                    .server(i)
                    .superuser("postgres")
                    .execute("GRANT SET ON PARAMETER drover.replica_reads TO admin");
        }
        notes.admin.execute(
                "CREATE ROLE reporter LOGIN PASSWORD 'reports' IN ROLE clerk",
                "ALTER ROLE reporter SET drover.replica_reads = on");
        try (Connection client = notes.admin.as("reporter", "reports").connect()) {
            awaitReplica(client);
        }
    }

    @Test
    void aLaggingReplicaNeverHidesOnesOwnWrite() throws Exception {
        try (Connection writer = reader();
                Connection sameRouter = reader();
                Connection elsewhere = notes.cluster.router().connect()) {
            Sql.execute(elsewhere, "SET drover.replica_reads = on", "SET drover.max_replica_lag = 0");
            awaitReplica(elsewhere);
            standby.pause();
            String before = Sql.value(writer, notes.read(1));
            String written = Sql.value(writer, notes.write(1) + " RETURNING n");
            Await.until(
                    () -> notes.admin.value("SELECT lag_bytes > 0 AND lag_seconds > 0.5 FROM drover.replicas"), "t");
            assertThat(Sql.value(writer, notes.read(1))).isEqualTo(written);
            assertThat(Sql.value(sameRouter, notes.read(1))).isEqualTo(written);
            Await.until(() -> Sql.value(elsewhere, notes.read(1)), before);
            Sql.execute(elsewhere, "SET drover.max_replica_lag = '400ms'");
            assertThat(Sql.value(elsewhere, notes.read(1))).isEqualTo(written);
            standby.resume();
            awaitReplica(writer);
            assertThat(Sql.value(writer, notes.read(1))).isEqualTo(written);
        }
    }

    @Test
    void anotherConnectionOfThePoolSeesWritesOfManyKeys() throws Exception {
        String manyFirst = IntStream.range(1000, 1300)
                .mapToObj(id -> "DELETE FROM note WHERE id = " + id + ";")
                .collect(Collectors.joining());
        try (Connection writer = notes.clerk.connect();
                Connection reader = reader()) {
            for (String write : List.of(
                    notes.write(1) + " OR id = " + notes.keys[0], "BEGIN;" + manyFirst + notes.write(1) + "; COMMIT")) {
                awaitReplica(reader);
                standby.pause();
                Sql.execute(writer, write);
                assertThat(Sql.value(reader, notes.read(1))).isEqualTo(notes.admin.value(notes.read(1)));
                standby.resume();
            }
        }
    }

    @Test
    void anotherConnectionOfThePoolSeesWritesWhereItsReadHasNoSingleKey() throws Exception {
        notes.admin.execute(
                "CREATE TABLE memo (n int) PARTITION BY RANGE (n)",
                "CREATE TABLE all_memos PARTITION OF memo DEFAULT",
                "GRANT ALL ON memo, all_memos TO clerk");
        TestStandby ofHome = notes.standby(0).add(notes.cluster.shard(0));
        String other = notes.cluster.shard(1).value("SELECT max(id) FROM note");
        Map<String, String> readsByWrite = Map.of(
                "INSERT INTO all_memos VALUES (1)",
                "SELECT count(*) FROM memo",
                "INSERT INTO colour VALUES ('red')",
                "SELECT count(*) FROM colour",
                notes.write(1),
                "SELECT sum(n) FROM note WHERE id IN (" + notes.keys[1] + ", " + other + ")");
        try (Connection writer = notes.clerk.connect();
                Connection reader = reader()) {
            for (Map.Entry<String, String> pair : readsByWrite.entrySet()) {
                awaitReplica(reader);
                Await.until(() -> Sql.value(reader, notes.where(0)), portOf(ofHome.endpoint()));
                standby.pause();
                ofHome.pause();
                Sql.execute(writer, pair.getKey());
                assertThat(Sql.value(reader, pair.getValue()))
                        .as(pair.getValue())
                        .isEqualTo(notes.admin.value(pair.getValue()));
                standby.resume();
                ofHome.resume();
            }
        } finally {
            ofHome.resume();
            notes.cli.run("replica remove s1", ofHome.address()).orFail();
        }
    }

    @Test
    void writesOfEveryKindAreSeenWhileTheReplicaStopsAndStarts() throws Exception {
        Random random = new Random(8);
        String other = notes.cluster.shard(1).value("SELECT max(id) FROM note");
        List<String> writes = List.of(
                notes.write(1),
                "UPDATE note SET n = n + 1",
                "BEGIN; " + notes.write(0) + "; " + notes.write(1) + "; COMMIT",
                "BEGIN; SET LOCAL synchronous_commit = off; UPDATE note SET n = n + 1 WHERE id IN (" + notes.keys[1]
                        + ", " + other + "); COMMIT");
        try (Connection client = reader()) {
            long expected = Long.parseLong(Objects.requireNonNull(notes.admin.value(notes.read(1))));
            for (int round = 0; round < 8; round++) {
                standby.pause();
                Sql.execute(client, writes.get(round % writes.size()));
                expected++;
                for (int read = random.nextInt(1, 30); read > 0; read--) {
                    assertThat(Sql.value(client, notes.read(1))).isEqualTo(Long.toString(expected));
                }
                standby.resume();
                Await.until(
                        () -> {
                            List<String> row = Sql.rows(
                                            client,
                                            "SELECT n, current_setting('port') FROM note WHERE id = " + notes.keys[1])
                                    .getFirst();
                            assertThat(row.getFirst()).isEqualTo(notes.admin.value(notes.read(1)));
                            return row.getLast();
                        },
                        replica);
            }
        }
    }

    @Test
    void aReplicaThatLacksMovedRowsIsNotAsked() throws Exception {
        String key = notes.cluster.shard(0).value("SELECT max(id) FROM note");
        String query = "SELECT current_setting('port') FROM note WHERE id = " + key;
        try (Connection client = reader()) {
            standby.pause();
            String move = notes.startMove(key, "s2");
            Await.until(
                    () -> {
                        assertThat(Sql.column(client, query)).hasSize(1);
                        return notes.admin.value("SELECT state FROM drover.moves WHERE id = " + move);
                    },
                    "done");
            assertThat(Sql.value(client, query)).isEqualTo(primary);
            standby.resume();
            Await.until(() -> Sql.value(client, query), replica);
        }
    }

    @Test
    void thePrimaryAnswersWhatTheReplicaCant() throws Exception {
        notes.admin.execute(
                "CREATE UNLOGGED TABLE scrap (id int)",
                "SELECT create_distributed_table('scrap', 'id', colocate_with => 'note')",
                "GRANT SELECT ON scrap TO clerk",
                "INSERT INTO scrap VALUES (" + notes.keys[1] + ")");
        try (Connection client = reader()) {
            assertThat(Sql.value(client, "SELECT count(*) FROM scrap WHERE id = " + notes.keys[1]))
                    .isEqualTo("1");
            assertThat(Sql.column(client, notes.where(1).replace("note", "note, generate_series(1, 20000)")))
                    .hasSize(20_000);
            assertThatThrownBy(() -> Sql.value(client, notes.read(1) + " AND 1 / (id - id) = 1"))
                    .hasFieldOrPropertyWithValue("SQLState", "22012");
            standby.stop();
            assertThat(Sql.value(client, notes.where(1))).isEqualTo(primary);
            standby.follow();
            awaitReplica(client);
        }
    }

    @Test
    void onlyAStandbyOfThatShardCanBeAddedAndOneThatIsRemovedIsLeftAlone() throws Exception {
        assertThat(notes.cli.run("replica add s1", standby.address()).err()).contains("holds no copy of shard \"s1\"");
        assertThat(notes.cli.run("replica add s2", notes.cluster.shard(1).url()).err())
                .contains("is no standby");
        assertThat(notes.cli.run("replica add s9", standby.address()).err()).contains("shard \"s9\" does not exist");
        try (Connection client = reader()) {
            notes.cli.run("replica remove s2", standby.address()).orFail();
            Await.until(() -> Sql.value(client, notes.where(1)), primary);
            assertThat(notes.cli.run("replica remove s2", standby.address()).err())
                    .contains("has no replica at");
            notes.cli.run("replica add s2", standby.address()).orFail();
            awaitReplica(client);
        }
    }
}
