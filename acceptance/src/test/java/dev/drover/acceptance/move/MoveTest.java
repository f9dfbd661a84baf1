package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.move.PausePoint;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** What an operator asks of a move, and sees of it. */
class MoveTest extends OnMoves {
    @Test
    void slotsMoveOnInsideTheWindowAndCleanUpWaitsForAHold() throws Exception {
        Traffic.createTables(moves.router());
        long key = moves.keyOn("accounts", "s2");
        String copy = "SELECT count(*) FROM accounts WHERE account = " + key;
        try (Traffic traffic = new Traffic(moves, List.of(moves.cluster.router(0), moves.cluster.router(1)), key)) {
            long first = moves.start("accounts", Moves.OF_S2, "s1");
            moves.await(first, "rollback window");
            assertThat(moves.show(first, "pause_ms > 0 AND rows_copied > 0 AND rollback_until > now()"))
                    .isEqualTo("t");

            long second = moves.start("accounts", Moves.OF_S2, "s3", NO_WINDOW, "hold_cleanup => true");
            moves.await(second, "held");
            assertThat(moves.show(first, "(state, warnings)")).contains("done", "make way for move " + second);
            traffic.awaitRounds();
            assertThat(moves.shard("s1").value(copy)).isEqualTo("1");
            assertThatThrownBy(() -> moves.ask("rollback", second)).hasMessageContaining("not in its rollback window");

            long third = moves.start("accounts", Moves.OF_S2, "s1");
            moves.await(third, "failed");
            assertThat(moves.show(third, "error_detail")).contains("release_move(" + second + ")");

            moves.ask("release", second);
            moves.await(second, "done");
            assertThat(moves.shard("s1").value(copy)).isEqualTo("0");
        }
    }

    @Test
    void aDryRunSaysWhatWouldBeCopiedAndChangesNothing() throws Exception {
        createTable("planned", "");
        long plan = moves.start("planned", Moves.OF_S2, "s3", "dry_run => true");
        moves.await(plan, "planned");
        assertThat(moves.show(plan, "rows_total")).isEqualTo(moves.shard("s2").value("SELECT count(*) FROM planned"));
        assertThat(moves.show(plan, "(extra_bytes > bytes_total, bytes_total > 0, refusals, owner)"))
                .isEqualTo("(t,t,{},s2)");
    }

    @Test
    void badRequestsAndOrdinaryRolesAreTurnedAway() throws Exception {
        createTable("asked", "");
        for (String slots : List.of("", "9-3", "a", "1,,2")) {
            assertThatThrownBy(() -> moves.start("asked", slots, "s3")).hasMessageContaining("invalid slots");
        }
        assertThatThrownBy(() -> moves.start("asked", "4096", "s3")).hasMessageContaining("from 0 to 4095");
        assertThatThrownBy(() -> moves.start("asked", "1", "s9")).hasMessageContaining("\"s9\" does not exist");
        assertThatThrownBy(() -> moves.start("asked", "1", "s2", "max_bytes_per_second => 0"))
                .hasMessageContaining("above 0");
        assertThatThrownBy(() -> moves.ask("cancel", 999)).hasMessageContaining("move 999 does not exist");
        assertThat(moves.router().column("SELECT drover.move_slots('asked', ' 0 - 9, 12', 's1')"))
                .isEmpty();

        moves.router().execute("CREATE ROLE operator LOGIN PASSWORD 'operator-secret'");
        Endpoint operator = moves.router().as("operator", "operator-secret");
        String plan = "SELECT drover.move_slots('asked', '0-4095', 's1', dry_run => true)";
        assertThatThrownBy(() -> operator.execute(plan)).hasMessageContaining("permission denied");
        assertThatThrownBy(() -> operator.execute("TABLE drover.moves")).hasMessageContaining("permission denied");
        moves.home()
                .execute(
                        "GRANT EXECUTE ON FUNCTION drover.move_slots TO operator",
                        "GRANT SELECT ON drover.moves TO operator");
        assertThat(operator.column(plan)).hasSize(2);
        assertThat(operator.column("SELECT source FROM drover.moves WHERE requested_by = 'operator' ORDER BY id"))
                .containsExactly("s2", "s3");
    }

    @Test
    void aThrottledCopyShowsProgressAndCanBeSpedUp() throws Exception {
        createTable("slow", ", body text");
        moves.router().execute("INSERT INTO slow SELECT k, k, repeat('x', 1000) FROM generate_series(101, 600) k");
        long move = moves.start("slow", Moves.OF_S2, "s3", NO_WINDOW, "max_bytes_per_second => 100");
        moves.awaitCondition(move, "step = 'copying' AND rows_copied > 0 AND time_left IS NOT NULL");
        assertThat(moves.show(move, "rows_copied < rows_total / 2")).isEqualTo("t");
        assertThatThrownBy(() -> moves.start("slow", "2000", "s1")).hasMessageContaining("already moving");

        long behind = moves.start("slow", "0", "s3");
        moves.ask("cancel", behind);
        moves.await(behind, "cancelled");

        moves.router().execute("SELECT drover.throttle_move(" + move + ", NULL)");
        moves.await(move, "done");
        assertThat(moves.router().value("SELECT count(*) FROM slow")).isEqualTo("600");
    }

    @Test
    void aLargeTableIsSharedAmongWorkers() throws Exception {
        createTable("large", ", body text");
        moves.router().execute("ALTER TABLE large ALTER body SET STORAGE PLAIN");
        Endpoint source = moves.shard("s2");
        source.execute("INSERT INTO large SELECT k, k, repeat('x', 7000) FROM generate_series(101, 14000) k"
                + " WHERE drover.slot_of(k) BETWEEN 1366 AND 2730");
        String rows = source.value("SELECT count(*) FROM large");
        long move;
        try (Mover.Pause oneWorker = moves.mover.pauseAt(PausePoint.PAGES_COPIED)) {
            move = moves.start("large", Moves.OF_S2, "s3", NO_WINDOW);
            oneWorker.await();
            moves.awaitCondition(move, "step = 'copying' AND rows_copied = " + rows);
        }
        moves.await(move, "done");
    }

    @Test
    void aMoveThatFallsBehindSaysSoAndGivesUpBeforeItFillsTheDisk() throws Exception {
        createTable("behind", ", body text");
        String write =
                "UPDATE behind SET body = (SELECT string_agg(md5(k || '-' || n), '') FROM generate_series(1, 3000) n)"
                        + " WHERE k = " + moves.keyOn("behind", "s2");
        long move;
        try (Connection blocker = moves.shard("s3").connect();
                Connection writer = moves.router().connect()) {
            try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.COPIED)) {
                move = moves.start("behind", Moves.OF_S2, "s3", "max_wal_bytes => 8000000");
                pause.await();
                Sql.execute(blocker, "BEGIN", "LOCK behind IN SHARE MODE");
                for (int i = 0; i < 15; i++) {
                    Sql.execute(writer, write);
                }
            }
            moves.awaitCondition(move, "message ~ 'isn''t catching up.*fewer slots' AND lag_bytes > 1000000");
            for (int i = 0; i < 80; i++) {
                Sql.execute(writer, write);
            }
            Await.until(() -> moves.shard("s2").column("SELECT slot_name FROM pg_replication_slots"), List.of());
        }
        moves.await(move, "failed");
        assertThat(moves.show(move, "message")).contains("WAL on shard s2, more than max_wal_bytes");
    }

    @Test
    void aCancelledMoveLetsGoOfItsWalWhileTheTargetIsDown() throws Exception {
        createTable("stranded", "");
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.FOLLOWING)) {
            move = moves.start("stranded", Moves.OF_S2, "s3");
            pause.await();
            moves.cluster.server(2).kill();
        }
        try {
            moves.router().execute("SELECT drover.cancel_move(" + move + ")");
            Await.until(() -> moves.shard("s2").column("SELECT slot_name FROM pg_replication_slots"), List.of());
        } finally {
            moves.cluster.server(2).start();
        }
        moves.await(move, "cancelled");
    }

    /** The target is taken to have lost the last of the stream in its crash. */
    @Test
    void slotsThatWereHandedOverGoBackIfTheirLastWritesCannotArrive() throws Exception {
        createTable("returned", "");
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.HANDED_OVER)) {
            move = moves.start("returned", Moves.OF_S2, "s3", NO_WINDOW, "max_wal_bytes => 20000000");
            pause.await();
            moves.shard("s3").execute("""
                    SET session_replication_role = replica; DELETE FROM drover.move_marker;
                    DELETE FROM returned WHERE drover.slot_of(k) BETWEEN 1366 AND 2730""");
            moves.cluster.server(2).kill();
        }
        try {
            String segment = "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()";
            moves.superuser("s2").execute(segment, segment, segment);
            Await.until(() -> moves.shard("s2").column("SELECT slot_name FROM pg_replication_slots"), List.of());
        } finally {
            moves.cluster.server(2).start();
        }
        moves.router().execute("UPDATE returned SET v = v + 100 WHERE k = " + moves.keyOn("returned", "s2"));
        moves.await(move, "done");
        assertThat(moves.show(move, "warnings")).contains("the replication slot on shard s2 was lost");
        assertThat(moves.router().value("SELECT sum(v) FROM returned")).isEqualTo("5150");
    }

    @Test
    void aPromotionMakesTheCopyStartAgain() throws Exception {
        createTable("promoted", "");
        Endpoint target = moves.superuser("s3");
        Path data = Path.of(String.valueOf(target.value("SHOW data_directory")));
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.VERIFIED)) {
            move = moves.start("promoted", Moves.OF_S2, "s3", NO_WINDOW);
            pause.await();
            moves.cluster.server(2).stop();
            Files.createFile(data.resolve("standby.signal"));
            moves.cluster.server(2).start();
            target.execute("SELECT pg_promote()");
        }
        moves.await(move, "done");
        assertThat(moves.show(move, "warnings")).contains("shard s3 has a new primary");
        assertThat(moves.router().value("SELECT sum(v) FROM promoted")).isEqualTo("5050");
    }

    @Test
    void aRouterThatNeverReportsIsNamedAndInTheEndExpelled() throws Exception {
        createTable("delayed", "");
        String secret = "'" + UUID.randomUUID() + "'";
        String renew = "SELECT drover.acknowledge(" + secret + ", pg_backend_pid(), epoch, '{}') FROM drover.cluster";
        try (Connection router = moves.home().connect()) {
            String id;
            long move;
            try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.CHECKED)) {
                move = moves.start("delayed", Moves.OF_S2, "s3", NO_WINDOW);
                pause.await();
                id = Sql.value(router, "SELECT drover.join_cluster(" + secret + ", 1, pg_backend_pid())");
            }
            moves.poll(
                    move,
                    () -> Sql.value(router, renew) != null
                            && moves.show(move, "message").contains(id));
            moves.ask("cancel", move);
            moves.poll(move, () -> Sql.value(router, renew) != null && moves.isAt(move, "cancelled"));
            long second = Long.parseLong(String.valueOf(moves.home()
                    .value("SELECT drover.move_slots('delayed', '" + Moves.OF_S2 + "', 's3', " + NO_WINDOW + ")")));
            moves.poll(
                    second,
                    () -> Sql.value(router, renew) != null
                            && moves.show(second, "message").contains(id));
            moves.home()
                    .execute(
                            "UPDATE drover.transit SET published_at = now() - interval '11 minutes'",
                            "UPDATE drover.router SET started_at = now() - interval '1 hour' WHERE id = '" + id + "'");
            moves.poll(second, () -> Sql.value(router, renew) == null);
            moves.await(second, "done");
            assertThat(moves.show(second, "warnings")).contains("Router " + id + " was expelled");
        }
    }

    @Test
    void nobodyQueuesBehindAMoveThatWaitsForALongReader() throws Exception {
        moves.router()
                .execute(
                        "CREATE TABLE dumped (k bigint)",
                        "SELECT create_distributed_table('dumped', 'k', colocate_with => 'none')");
        long move;
        try (Connection reader = moves.shard("s2").connect()) {
            Sql.execute(reader, "BEGIN", "TABLE dumped");
            move = moves.start("dumped", Moves.OF_S2, "s3", NO_WINDOW);
            moves.awaitCondition(move, "message ~ 'a transaction on table public.dumped to end on shard s2'");
            assertThat(Sql.column(reader, "SELECT mode FROM pg_locks WHERE relation = 'dumped'::regclass"))
                    .containsExactly("AccessShareLock");
        }
        moves.await(move, "done");
    }

    @Test
    void aCorruptCopyStopsTheMoveAndItsRollback() throws Exception {
        createTable("damaged", "");
        long key = moves.keyOn("damaged", "s2");
        String slot = moves.slotOf("damaged", key);
        String damage = "SET session_replication_role = replica; UPDATE damaged SET v = -1 WHERE k = " + key;
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.ARMED)) {
            move = moves.start("damaged", Moves.OF_S2, "s3");
            pause.await();
            moves.shard("s3").execute(damage);
        }
        moves.await(move, "failed");
        assertThat(moves.show(move, "error_code || ' ' || message"))
                .isEqualTo("XX001 the copy of table public.damaged on shard s3 differs in slots " + slot);
        moves.assertNothingIsLeft();

        move = moves.start("damaged", Moves.OF_S2, "s3");
        moves.await(move, "rollback window");
        moves.shard("s2").execute(damage);
        Command.Result rollback = new Cli(moves.router()).run("moves rollback " + move);
        assertThat(rollback.status()).isEqualTo(1);
        assertThat(rollback.err()).contains("on shard s2 differs in slots " + slot, "could not be rolled back");
        assertThat(moves.show(move, "(owner, step)")).isEqualTo("(s3,held)");
        moves.ask("release", move);
        moves.await(move, "done");
        assertThat(moves.router().value("SELECT sum(v) FROM damaged")).isEqualTo("5050");
    }

    @Test
    void aRollbackIsRefusedWhileAnotherMoveWaitsForItsSlots() throws Exception {
        createTable("wanted", "");
        long move = moves.start("wanted", Moves.OF_S2, "s3");
        moves.await(move, "rollback window");
        String onward = "SELECT drover.move_slots('wanted', '" + Moves.OF_S2 + "', 's1')";
        assertThatThrownBy(() -> moves.router().execute("BEGIN", onward, "SELECT drover.rollback_move(" + move + ")"))
                .hasFieldOrPropertyWithValue("SQLState", "55006")
                .hasMessageContaining("Cancel it first");
        moves.ask("rollback", move);
        moves.await(move, "rolled back");
    }

    @Test
    void theOldRowsStayIfTheirOwnerHasLostTheSlots() throws Exception {
        createTable("restored", "");
        String rows = moves.shard("s2").value("SELECT count(*) FROM restored");
        String change = "UPDATE drover.guarded_keyspace SET owned = owned %s '{[2000,2001)}'"
                + " WHERE id IN (SELECT keyspace_id FROM drover.moving_slots)";
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.STREAMS_DROPPED)) {
            move = moves.start("restored", Moves.OF_S2, "s3", NO_WINDOW);
            pause.await();
            moves.shard("s3").execute(change.formatted("-"));
        }
        moves.awaitCondition(move, "message ~ 'shard s2 keeps their rows'");
        assertThat(moves.shard("s2").value("SELECT count(*) FROM restored")).isEqualTo(rows);
        moves.shard("s3").execute(change.formatted("+"));
        moves.await(move, "done");
    }

    @Test
    void theSmallestWindowEndsWhenAShardHasNoRoomForAnotherMove() throws Exception {
        createTable("crowded", "");
        String limit = "SELECT pg_create_physical_replication_slot('taken_' || n)"
                + " FROM generate_series(1, current_setting('max_replication_slots')::int - 3) n";
        long large = moves.start("crowded", "1366-2400", "s3");
        long small = moves.start("crowded", "2401-2500", "s3");
        moves.await(small, "rollback window");
        moves.superuser("s3").execute(limit);
        try {
            moves.await(moves.start("crowded", "2501", "s3", NO_WINDOW), "done");
        } finally {
            moves.superuser("s3")
                    .execute(
                            "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name ~ '^taken'");
        }
        moves.await(small, "done");
        assertThat(moves.show(small, "warnings")).contains("max_replication_slots on shard s3 had no room");
        moves.finish(large);
    }

    @Test
    void theSubscriptionsPasswordIsInNoLog() throws Exception {
        createTable("logged", "");
        Endpoint superuser = moves.superuser("s3");
        superuser.execute("ALTER DATABASE app SET log_statement = 'all'");
        long logged = Files.size(moves.cluster.server(2).log());
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.CHECKED)) {
            move = moves.start("logged", Moves.OF_S2, "s3");
            pause.await();
            moves.shard("s3")
                    .execute("CREATE SUBSCRIPTION drover_move_" + move
                            + " CONNECTION 'password=unused' PUBLICATION none WITH (connect = false)");
        }
        moves.await(move, "failed");
        assertThat(moves.show(move, "message")).contains("s3 could not subscribe to shard s2", "already exists");
        moves.await(moves.start("logged", Moves.OF_S2, "s3", NO_WINDOW), "done");
        superuser.execute("ALTER DATABASE app RESET log_statement");
        assertThat(Files.readString(moves.cluster.server(2).log()).substring((int) logged))
                .contains("drover.subscribe")
                .doesNotContain(TestServer.PASSWORD);
    }
}
