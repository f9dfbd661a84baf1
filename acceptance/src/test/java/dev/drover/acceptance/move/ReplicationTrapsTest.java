package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.move.PausePoint;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Where logical replication does other than one would think. {@link RealTablesTest} has replica identity, cascades and
 * row security, and {@link FaultTest} verifies under writes.
 */
class ReplicationTrapsTest extends OnMoves {
    /** The table has no primary key, so an insert that came back would stay. */
    @Test
    void nothingEchoesBackEvenAfterACrashAndCleanUpReachesNoLiveRow() throws Exception {
        moves.router()
                .execute(
                        "CREATE TABLE echo (k bigint)",
                        "SELECT create_distributed_table('echo', 'k', colocate_with => 'none')");
        String insert = "INSERT INTO echo VALUES (" + moves.keyOn("echo", "s2") + ")";
        long move;
        try (Mover.Pause following = moves.mover.pauseAt(PausePoint.FOLLOWING);
                Mover.Pause verified = moves.mover.pauseAt(PausePoint.VERIFIED);
                Mover.Pause back = moves.mover.pauseAt(PausePoint.STREAMING_BACK)) {
            move = moves.start("echo", Moves.OF_S2, "s3");
            following.await();
            String unread = moves.shard("s3").value("SELECT confirmed_flush_lsn FROM pg_replication_slots");
            moves.router().execute("INSERT INTO echo VALUES (" + moves.keyOn("echo", "s3") + ")");
            following.close();
            verified.await();
            assertThat(moves.shard("s2")
                            .rows("SELECT pubinsert, pubupdate, pubdelete, pubtruncate FROM pg_publication"))
                    .containsExactly(List.of("t", "t", "t", "f"));
            assertThat(moves.shard("s3")
                            .value("SELECT confirmed_flush_lsn > '" + unread + "' FROM pg_replication_slots"))
                    .as("the slot of the way back is advanced while nobody reads it")
                    .isEqualTo("t");
            moves.router().execute(insert, insert);
            verified.close();
            back.await();
            assertThat(moves.shard("s3").column("SELECT subname FROM pg_subscription"))
                    .isEmpty();
            moves.cluster.server(2).kill();
            moves.cluster.server(2).start();
        }
        moves.await(move, "rollback window");
        moves.router().execute(insert);
        Await.until(() -> moves.shard("s2").value("SELECT count(*) FROM echo"), "3");
        moves.finish(move);
        assertThat(moves.router().value("SELECT count(*) FROM echo")).isEqualTo("4");
    }

    @Test
    void aLateMarkerReopensTheGateAndARekeyedRowKeepsItsLargeValue() throws Exception {
        createTable("late", ", body text");
        long moving = moves.keyOn("late", "s2");
        String slot = moves.slotOf("late", moving);
        String staying = moves.shard("s2").value("SELECT max(k) FROM late");
        moves.router()
                .execute(
                        "ALTER TABLE late ALTER body SET STORAGE EXTERNAL",
                        "UPDATE late SET body = repeat('x', 9000) WHERE k = " + staying,
                        "DELETE FROM late WHERE k = " + moving);
        // Only the markers of a closed gate wait for this lock.
        moves.superuser("s3").execute("""
                CREATE FUNCTION drover.delay() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END'""", """
                CREATE TRIGGER delay BEFORE INSERT ON drover.move_marker FOR EACH ROW WHEN (NEW.token ~ '^closing')
                EXECUTE FUNCTION drover.delay()""", "ALTER TABLE drover.move_marker ENABLE REPLICA TRIGGER delay");
        long move;
        try (Connection delay = moves.shard("s3").connect();
                Mover.Pause closed = moves.mover.pauseAt(PausePoint.CLOSED)) {
            Sql.execute(delay, "SELECT pg_advisory_lock(1)");
            move = moves.start("late", slot, "s3", NO_WINDOW);
            closed.await();
            closed.close();
            moves.router().execute("UPDATE late SET k = " + moving + " WHERE k = " + staying);
            assertThat(moves.show(move, "owner")).isEqualTo("s2");
        }
        moves.await(move, "done");
        moves.superuser("s3").execute("DROP FUNCTION drover.delay CASCADE");
        assertThat(moves.shard("s3").value("SELECT length(body) FROM late WHERE k = " + moving))
                .isEqualTo("9000");
    }

    @Test
    void aValueThatIsUsedAgainOnTheTargetCannotStopTheMove() throws Exception {
        createTable("reused", ", email text UNIQUE");
        long moving = moves.keyOn("reused", "s2");
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.COPIED)) {
            move = moves.start("reused", Moves.OF_S2, "s3", NO_WINDOW);
            pause.await();
            moves.router()
                    .execute(
                            "UPDATE reused SET email = 'a' WHERE k = " + moving,
                            "UPDATE reused SET email = 'b' WHERE k = " + moving,
                            "UPDATE reused SET email = 'a' WHERE k = " + moves.keyOn("reused", "s3"));
        }
        moves.await(move, "done");
        assertThat(moves.router().column("SELECT email FROM reused WHERE email IS NOT NULL ORDER BY 1"))
                .containsExactly("a", "b");
    }

    /** The subscription is set back by hand to a copy of its slot, and sends an insert that the target already has. */
    @Test
    void aChangeThatIsDeliveredAgainIsNotKeptTwice() throws Exception {
        createTable("replayed", "");
        long move;
        try (Mover.Pause copied = moves.mover.pauseAt(PausePoint.COPIED);
                Mover.Pause armed = moves.mover.pauseAt(PausePoint.ARMED)) {
            move = moves.start("replayed", Moves.OF_S2, "s3", NO_WINDOW);
            String stream = "drover_move_" + move;
            copied.await();
            moves.superuser("s2")
                    .execute("SELECT pg_copy_logical_replication_slot('" + stream + "', '" + stream + "_new')");
            moves.router().execute("INSERT INTO replayed SELECT k, k FROM generate_series(101, 200) k");
            copied.close();
            armed.await();
            Endpoint target = moves.superuser("s3");
            target.execute("ALTER SUBSCRIPTION " + stream + " DISABLE");
            Await.until(() -> target.value("SELECT count(pid) FROM pg_stat_subscription"), "0");
            target.execute(
                    "SELECT pg_replication_origin_advance(roname, '0/1') FROM pg_replication_origin",
                    "ALTER SUBSCRIPTION " + stream + " SET (slot_name = " + stream + "_new)",
                    "ALTER SUBSCRIPTION " + stream + " ENABLE");
        }
        moves.await(move, "done");
        assertThat(moves.show(move, "warnings")).contains("shard s3 could not apply a change");
        assertThat(moves.router().value("SELECT (count(*), sum(v))::text FROM replayed"))
                .isEqualTo("(200,20100)");
    }

    /** The stream's delete names the row by an id, which by then belongs to a row of the subscriber's own. */
    @Test
    void aStreamLeavesTheSubscribersOwnRowsAloneUnderIdentityFull() throws Exception {
        moves.router()
                .execute(
                        "CREATE TABLE audited (id int PRIMARY KEY, k bigint NOT NULL, v int)",
                        "ALTER TABLE audited REPLICA IDENTITY FULL",
                        "SELECT create_distributed_table('audited', 'k', colocate_with => 'none')",
                        "INSERT INTO audited SELECT k, k FROM generate_series(1, 100) k");
        long moving = moves.keyOn("audited", "s2");
        long move = moves.start("audited", moves.slotOf("audited", moving), "s3");
        moves.await(move, "rollback window");
        moves.router().execute("UPDATE audited SET v = 7 WHERE k = " + moving);
        Await.until(() -> moves.shard("s2").value("SELECT sum(v) FROM audited"), "7");

        String marker = "SELECT count(*) FROM drover.move_marker WHERE token = 'after'";
        moves.router().execute("UPDATE audited SET k = " + moves.keyOn("audited", "s2") + " WHERE k = " + moving);
        moves.shard("s3").execute("INSERT INTO drover.move_marker VALUES ('drover_move_" + move + "_back', 'after')");
        moves.poll(move, () -> "1".equals(moves.shard("s2").value(marker)) || moves.isAt(move, "done"));
        assertThat(moves.router().value("SELECT (count(*), sum(v))::text FROM audited"))
                .isEqualTo("(100,7)");

        // The row is carried from the shard that holds copies to the one whose changes stream to it.
        moves.router().execute("UPDATE audited SET (k, v) = (SELECT " + moving + ", 8) WHERE v = 7");
        Await.until(() -> moves.shard("s2").value("SELECT sum(v) FROM audited"), "8");
        assertThat(moves.router().value("SELECT (count(*), sum(v))::text FROM audited"))
                .isEqualTo("(100,8)");
        moves.home().execute("UPDATE drover.job SET wake_at = now() WHERE id = " + move);
        moves.await(move, "done");
        assertThat(moves.show(move, "warnings")).contains("a copy was in the way of a unique value");
    }

    @Test
    void theCutoverWaitsForATransactionThatHasTakenCopiesOut() throws Exception {
        createTable("borrowed", "");
        long move;
        try (Connection borrower = moves.shard("s3").connect()) {
            try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.VERIFIED)) {
                move = moves.start("borrowed", Moves.OF_S2, "s3", NO_WINDOW);
                pause.await();
                Sql.execute(borrower, "BEGIN", "SELECT drover.hold_copies(" + moves.show(move, "keyspace_id") + ")");
            }
            moves.awaitCondition(move, "message ~ '^Waiting for a moment'");
            moves.router().execute("UPDATE borrowed SET v = 0");
            assertThat(moves.show(move, "owner")).isEqualTo("s2");
        }
        moves.await(move, "done");
    }

    /** A write that has just listed its table's publications fails with XX000 if one of them is dropped. */
    @Test
    void aPublicationListsNoTableWhenItIsDropped() throws Exception {
        createTable("unlisted", "");
        long move = moves.start("unlisted", Moves.OF_S2, "s3");
        moves.await(move, "rollback window");
        Endpoint publisher = moves.superuser("s3");
        publisher.execute(
                "CREATE TABLE drover.dropped (kind text)",
                """
                CREATE FUNCTION drover.note_drops() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS
                'BEGIN INSERT INTO drover.dropped SELECT object_type FROM pg_event_trigger_dropped_objects(); END'""",
                "CREATE EVENT TRIGGER drops ON sql_drop WHEN TAG IN ('DROP PUBLICATION') EXECUTE FUNCTION drover.note_drops()");
        try {
            moves.finish(move);
            assertThat(publisher.column("TABLE drover.dropped")).containsOnly("publication");
        } finally {
            publisher.execute("DROP FUNCTION drover.note_drops CASCADE", "DROP TABLE drover.dropped");
        }
    }

    @Test
    void keysThatARowFilterRejectsCannotBeKeys() throws Exception {
        moves.router()
                .execute(
                        "CREATE DOMAIN code AS bigint",
                        "CREATE COLLATION mine (locale = 'C')",
                        "CREATE TABLE unfit (a code, b int GENERATED ALWAYS AS (1) STORED, c text COLLATE mine)");
        for (String key : List.of("a", "b", "c")) {
            assertThatThrownBy(() -> moves.router().execute("SELECT create_distributed_table('unfit', '" + key + "')"))
                    .hasMessageContaining("as the key of table");
        }
    }

    @Test
    void otherPublicationsGetAWarningAndAnOriginOnAllOfAMovesChanges() throws Exception {
        createTable("watched", "");
        String functions = "pg_replication_origin_create, pg_replication_origin_drop,"
                + " pg_replication_origin_session_setup, pg_replication_origin_session_reset";
        List<Endpoint> shards = List.of(moves.superuser("s2"), moves.superuser("s3"));
        for (Endpoint shard : shards) {
            shard.execute(
                    "CREATE PUBLICATION feed FOR TABLE watched",
                    "SELECT pg_create_logical_replication_slot('feed', 'pgoutput')");
        }
        if (TestServer.MANAGED) {
            long refused = moves.start("watched", Moves.OF_S2, "s3");
            moves.await(refused, "failed");
            assertThat(moves.show(refused, "error_detail")).contains("GRANT EXECUTE ON FUNCTION " + functions);
        }
        for (Endpoint shard : shards) {
            shard.execute("GRANT EXECUTE ON FUNCTION " + functions + " TO " + TestServer.ADMIN);
        }
        long move = moves.start("watched", Moves.OF_S2, "s3");
        moves.await(move, "rollback window");
        assertThat(moves.show(move, "warnings")).contains("Publication feed");
        moves.finish(move);
        String changes = "SELECT string_agg(chr(get_byte(data, 0)), '') FROM pg_logical_slot_get_binary_changes('feed',"
                + " NULL, NULL, 'proto_version', '1', 'publication_names', 'feed'%s)";
        for (Endpoint shard : shards) {
            assertThat(shard.value(changes.formatted("").replace("_get_", "_peek_")))
                    .containsPattern("[ID]{10}");
            if (TestServer.BINARIES.major() >= 16) {
                assertThat(shard.value(changes.formatted(", 'origin', 'none'"))).isNull();
            }
            shard.execute("SELECT pg_drop_replication_slot('feed')", "DROP PUBLICATION feed");
        }
    }
}
