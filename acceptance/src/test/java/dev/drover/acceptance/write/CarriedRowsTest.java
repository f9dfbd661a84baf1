package dev.drover.acceptance.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.WireClient;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Changes of key by a role that may neither delete nor insert, so that the router must carry the rows. */
class CarriedRowsTest {
    private static TestCluster cluster;
    private static Endpoint owner;
    private static Endpoint clerk;
    /** Keys of shards 1 and 2. */
    private static String here;

    private static String there;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(3);
        cluster.router()
                .execute(
                        "CREATE ROLE keeper LOGIN PASSWORD 'keeper-secret'",
                        "CREATE ROLE clerk LOGIN PASSWORD 'clerk-secret'",
                        "GRANT CREATE ON SCHEMA public TO keeper");
        owner = cluster.router().as("keeper", "keeper-secret");
        clerk = cluster.router().as("clerk", "clerk-secret");
        owner.execute(
                "CREATE TABLE member (k int PRIMARY KEY)",
                "SELECT create_distributed_table('member', 'k')",
                "INSERT INTO member SELECT generate_series(1, 20)",
                "GRANT SELECT ON member TO clerk");
        here = cluster.shard(1).value("SELECT min(k) FROM member");
        there = cluster.shard(2).value("SELECT min(k) FROM member");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @BeforeEach
    void createTable() throws SQLException {
        owner.execute(
                "BEGIN",
                "CREATE TABLE note (k int, secret text, PRIMARY KEY (k, secret))",
                "SELECT create_distributed_table('note', 'k', colocate_with => 'member')",
                "GRANT SELECT (k), UPDATE (k) ON note TO clerk",
                "COMMIT",
                "INSERT INTO note VALUES (" + here + ", 'hidden')");
    }

    @AfterEach
    void dropTable() throws SQLException {
        owner.execute("DROP TABLE note");
        for (int shard = 0; shard < 3; shard++) {
            assertThat(cluster.shard(shard).column("""
                            SELECT proname::text FROM pg_proc WHERE proname ~ '^drover_carrier'
                            UNION ALL SELECT image FROM drover.carried_row UNION ALL SELECT remover FROM drover.carrying_debt
                            UNION ALL SELECT pass::text FROM drover.silence_pass""")).isEmpty();
        }
    }

    @Test
    void updateOnTheKeyIsRightEnoughAndShowsNoOtherColumn() throws SQLException {
        clerk.execute(move());
        assertThat(rows()).containsExactly("2 hidden");

        owner.execute("INSERT INTO note VALUES (" + here + ", 'hidden')");
        SQLException duplicate = failure(clerk, move());
        assertThat(duplicate.getSQLState()).isEqualTo("23505");
        assertThat(duplicate.getMessage()).contains("note_pkey").doesNotContain("hidden");
    }

    @Test
    void onlyThePoliciesOfAnUpdateApply() throws SQLException {
        owner.execute(
                "ALTER TABLE note ENABLE ROW LEVEL SECURITY",
                "CREATE POLICY reads ON note FOR SELECT USING (true)",
                "CREATE POLICY updates ON note FOR UPDATE USING (secret = 'hidden') WITH CHECK (k < 100)",
                "INSERT INTO note VALUES (" + here + ", 'fixed')");
        assertThat(failure(clerk, "UPDATE note SET k = 100").getSQLState()).isEqualTo("42501");
        clerk.execute(move());
        assertThat(rows()).containsExactly("1 fixed", "2 hidden");

        owner.execute("ALTER TABLE note FORCE ROW LEVEL SECURITY");
        assertThat(failure(clerk, "UPDATE note SET k = " + here).getMessage()).contains("drover.trusted");
        cluster.router().execute("GRANT EXECUTE ON FUNCTION drover.trusted TO keeper");
        clerk.execute("UPDATE note SET k = " + here);
        cluster.router().execute("REVOKE EXECUTE ON FUNCTION drover.trusted FROM keeper");
        assertThat(rows()).containsExactly("1 fixed", "1 hidden");
    }

    @Test
    void aTablesCodeNeverRunsAsTheAdmin() throws SQLException {
        owner.execute(
                "CREATE FUNCTION is_ordinary() RETURNS boolean LANGUAGE sql RETURN current_user IN ('keeper', 'clerk')",
                "ALTER TABLE note ADD CHECK (is_ordinary()) NOT VALID");
        clerk.execute(move());
        assertThat(rows()).containsExactly("2 hidden");
    }

    @Test
    void theOwnersCodeNeverRunsWhileTriggersAreSilent() throws SQLException {
        owner.execute(
                "CREATE FUNCTION mode() RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN "
                        + "ASSERT current_setting('session_replication_role') = 'origin'; RETURN 1; END $$",
                "CREATE STATISTICS modes ON (k + mode()) FROM note");
        assertThat(failure(clerk, move()).getMessage()).contains("mode()", "drover.trusted");
        assertThat(rows()).containsExactly("1 hidden");
    }

    @Test
    void theFunctionThatDeletesIsNobodysToCallOrChange() throws SQLException {
        cluster.router().execute("ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO clerk");
        owner.execute("INSERT INTO note VALUES (" + here + ", 'other')");
        String remover = "(SELECT oid::regproc FROM pg_proc WHERE proname ~ '^drover_carrier')";
        try (Connection direct =
                cluster.shard(1).as(owner.user(), owner.password()).connect()) {
            Sql.execute(direct, "BEGIN", "SELECT drover.expect_leaving_rows()", move() + " WHERE secret = 'other'");
            assertThat(Sql.value(
                            direct, "SELECT has_function_privilege('clerk', " + remover + "::oid, 'EXECUTE')::text"))
                    .isEqualTo("false");
            Sql.execute(
                    direct,
                    "CREATE OR REPLACE FUNCTION " + Sql.value(direct, "SELECT " + remover)
                            + "(tid) RETURNS text[] LANGUAGE sql SECURITY DEFINER RETURN NULL::text[]");
            assertThatThrownBy(() -> Sql.execute(direct, move())).hasMessageContaining("has been altered");
        } finally {
            cluster.router().execute("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM clerk");
        }
    }

    @Test
    void aShardRefusesMoreRowsThanItsLimit() {
        String stage = "INSERT INTO drover.carried_row (leaf, image) "
                + "SELECT 'note'::regclass, repeat('x', 1024 * 1024) FROM generate_series(1, 128)";
        assertThat(failure(cluster.shard(2), "BEGIN", stage, "SELECT drover.insert_arriving_rows()")
                        .getSQLState())
                .isEqualTo("54000");
    }

    @Test
    void refusesWhatWouldMissTheRowsOfTheNewKeyOrSeeAnInsert() throws SQLException {
        owner.execute(
                "ALTER TABLE note ENABLE ROW LEVEL SECURITY, ADD FOREIGN KEY (k) REFERENCES member",
                "CREATE POLICY strangers ON note USING (true) WITH CHECK (NOT EXISTS (SELECT FROM member m WHERE m.k = note.k))");
        assertThat(failure(clerk, move()).getSQLState()).isEqualTo("0A000");

        owner.execute(
                "ALTER TABLE note DISABLE ROW LEVEL SECURITY",
                "DROP POLICY strangers ON note",
                "CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.secret := ''new''; RETURN NEW; END'",
                "CREATE TRIGGER stamps BEFORE INSERT ON note FOR EACH ROW EXECUTE FUNCTION stamp()");
        for (String trigger : List.of(
                "later AFTER INSERT ON note FOR EACH ROW",
                "once BEFORE INSERT ON note",
                "zzz_last BEFORE INSERT ON note FOR EACH ROW")) {
            String create = "CREATE TRIGGER " + trigger + " EXECUTE FUNCTION stamp()";
            SQLException refusal = failure(owner, "BEGIN", create, "UPDATE note SET k = " + there);
            assertThat(refusal.getSQLState()).isEqualTo("0A000");
            assertThat(refusal.getMessage()).contains("TRIGGER " + trigger.split(" ", 2)[0]);
        }
        assertThat(rows()).containsExactly("1 hidden");
    }

    @Test
    void anArrivingRowPassesByInsertTriggersAndMeetsItsChecks() throws SQLException {
        owner.execute(
                "CREATE FUNCTION forbid() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END'",
                "ALTER TABLE note ADD FOREIGN KEY (k) REFERENCES member DEFERRABLE INITIALLY DEFERRED",
                "BEGIN",
                "INSERT INTO note VALUES (" + here + ", 'other')",
                "CREATE TRIGGER forbids BEFORE INSERT ON note FOR EACH ROW EXECUTE FUNCTION forbid()",
                "COMMIT");
        String mend = "ALTER TABLE note ENABLE REPLICA TRIGGER zzz_drover_guard_arrival";
        assertThat(failure(clerk, move()).getMessage()).contains(mend.replace("note", "public.note"));
        owner.execute(mend);

        clerk.execute(move());
        assertThat(rows()).containsExactly("2 hidden", "2 other");
        assertThat(failure(clerk, "UPDATE note SET k = " + strangerAt(1)).getSQLState())
                .isEqualTo("23503");
        assertThat(failure(owner, "BEGIN", "UPDATE note SET k = " + here, "INSERT INTO note VALUES (" + here + ", '')")
                        .getSQLState())
                .isEqualTo("P0001");
        assertThat(failure(owner, "SELECT drover.silence_triggers(gen_random_uuid())")
                        .getSQLState())
                .isEqualTo("42501");
    }

    @Test
    void aDeferredViolationShowsOnlyWhatTheClientMayRead() throws SQLException {
        owner.execute(
                "CREATE TABLE vault (k int, secret text, PRIMARY KEY (k, secret))",
                "SELECT create_distributed_table('vault', 'k', colocate_with => 'member')",
                "INSERT INTO vault VALUES (" + here + ", 'hidden')",
                "ALTER TABLE note ADD FOREIGN KEY (k, secret) REFERENCES vault DEFERRABLE INITIALLY DEFERRED");
        for (String check : List.of("COMMIT", "SET CONSTRAINTS ALL IMMEDIATE")) {
            SQLException violation = failure(clerk, "BEGIN", move(), check);
            assertThat(violation.getSQLState()).isEqualTo("23503");
            assertThat(violation.getMessage()).contains("note_k_secret_fkey").doesNotContain("hidden");
        }
        assertThat(failure(clerk, move()).getMessage()).doesNotContain("hidden");
        assertThat(failure(owner, "UPDATE note SET (k) = (SELECT " + there + ")")
                        .getMessage())
                .contains("hidden");
    }

    @Test
    void refusesAKeyFromWhichACascadeWouldTakeTheRowOn() throws SQLException {
        String shift = "UPDATE tree SET k = CASE k WHEN " + here + " THEN " + there + " ELSE 1000 END";
        cluster.onBoth("""
                CREATE TABLE tree (k int, id int, up int, PRIMARY KEY (k, id), FOREIGN KEY (k, up) REFERENCES tree ON UPDATE CASCADE)""");
        cluster.router().execute("SELECT create_distributed_table('tree', 'k', colocate_with => 'member')");
        cluster.onBoth("INSERT INTO tree VALUES (%1$s, 1, NULL), (%2$s, 1, NULL), (%2$s, 2, 1)".formatted(there, here));
        cluster.oracle().execute(shift);
        assertThat(cluster.oracle().value("SELECT k FROM tree WHERE id = 2")).isEqualTo("1000");
        assertThat(failure(cluster.router(), shift).getMessage()).contains("a key that another row gives up");

        String beside = cluster.shard(2).value("SELECT max(k) FROM member");
        assertThat(failure(cluster.router(), shift.replace("1000", beside)).getMessage())
                .contains("a key that another row gives up");
        cluster.router()
                .execute(
                        "BEGIN",
                        "UPDATE tree SET k = k + 1000 WHERE k = " + there,
                        shift + " WHERE k < 1000",
                        "COMMIT");
        assertThat(cluster.router().value("SELECT count(*) FROM tree WHERE k = " + there))
                .isEqualTo("2");
    }

    @Test
    void refusesAKeyThatTwoCascadesWouldPassOnInTurn() throws SQLException {
        owner.execute(
                "CREATE TABLE firm (k int PRIMARY KEY)",
                "CREATE TABLE team (k int REFERENCES firm ON UPDATE CASCADE, n int, PRIMARY KEY (k, n))",
                "CREATE TABLE seat (k int REFERENCES firm ON UPDATE CASCADE, n int, FOREIGN KEY (k, n) REFERENCES team ON UPDATE CASCADE)",
                "SELECT create_distributed_table(t, 'k', colocate_with => 'member') FROM unnest('{firm,team,seat}'::regclass[]) t",
                "INSERT INTO firm VALUES (" + there + "), (" + here + ")",
                "INSERT INTO team SELECT k, 1 FROM firm",
                "INSERT INTO seat TABLE team");
        assertThat(failure(owner, "UPDATE firm SET k = CASE k WHEN " + here + " THEN " + there + " ELSE 1000 END")
                        .getMessage())
                .contains("a key that another row gives up");
    }

    @Test
    void aStatementThatIsStoppedWhileItsRowsArriveLeavesThemWhereTheyWere() throws Exception {
        try (Connection rival = owner.connect();
                WireClient client = WireClient.connect(clerk)) {
            Sql.execute(rival, "BEGIN", "INSERT INTO note VALUES (" + there + ", 'hidden')");
            client.query("BEGIN; SAVEPOINT s").transcript();
            client.query(move()).send();
            Await.until(() -> cluster.shard(2).value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "1");
            client.cancel();
            assertThat(client.transcript().toString()).contains("57014");
            assertThat(client.query("ROLLBACK TO s; SET LOCAL statement_timeout = 300; " + move())
                            .transcript()
                            .toString())
                    .contains("57014");
            assertThat(client.query("ROLLBACK TO s; COMMIT").transcript().toString())
                    .contains("COMMIT");
            assertThat(failure(clerk, "SET statement_timeout = 300", move()).getSQLState())
                    .isEqualTo("57014");
            assertThat(rows()).containsExactly("1 hidden");

            Sql.execute(rival, "ROLLBACK");
            client.query(move()).transcript();
        }
        assertThat(rows()).containsExactly("2 hidden");
    }

    @Test
    void rowsHaveMovedWhenTheFirstIsFetchedAndComeBackWithASavepoint() throws Exception {
        List<List<String>> transcripts = new ArrayList<>();
        cluster.onBoth("CREATE TABLE pile (k int PRIMARY KEY, id int UNIQUE)");
        cluster.router().execute("SELECT create_distributed_table('pile', 'k', colocate_with => 'member')");
        cluster.onBoth("INSERT INTO pile SELECT n, n FROM generate_series(1, 12) n");
        String shift = "UPDATE pile SET (k) = (SELECT k + 100) RETURNING k / 100";
        String look =
                "SELECT * FROM pile ORDER BY 1; SELECT k FROM pile WHERE id = 3; SELECT id FROM pile WHERE k = 104";
        for (Endpoint side : List.of(cluster.router(), cluster.oracle())) {
            try (WireClient client = WireClient.connect(side)) {
                List<String> seen = new ArrayList<>(client.query("BEGIN").transcript());
                seen.addAll(client.parse("s", shift)
                        .bind("p", "s")
                        .execute("p", 1)
                        .sync()
                        .transcript());
                seen.addAll(client.query(look + "; SAVEPOINT s").transcript());
                seen.addAll(client.bind("q", "s").execute("q", 5).sync().transcript());
                seen.addAll(client.query(look + "; ROLLBACK TO s; " + look).transcript());
                seen.addAll(client.execute("p", 4).sync().transcript());
                seen.addAll(client.query("COMMIT; " + look).transcript());
                seen.addAll(client.bind("", "s").execute("", 2).sync().transcript());
                seen.addAll(client.query(look).transcript());
                transcripts.add(seen);
            }
        }
        assertThat(transcripts.getFirst()).isEqualTo(transcripts.getLast());
    }

    @Test
    void aCursorDoesNotTakeARowThatHasLeftForDeleted() throws SQLException {
        String current = "UPDATE note SET k = " + there + " WHERE CURRENT OF c";
        String delete = "DELETE FROM note WHERE CURRENT OF c";
        for (String rows : List.of("k = " + here, "true")) {
            String open = "BEGIN; DECLARE c CURSOR FOR SELECT FROM note WHERE " + rows + " FOR UPDATE; MOVE c";
            for (String moving : List.of(current, "UPDATE note SET k = " + there, move())) {
                assertThat(failure(owner, open, moving, delete).getMessage()).contains("a row that is gone");
            }
            for (String sql : List.of("EXPLAIN ANALYZE " + current, "WITH w AS (" + current + ") SELECT")) {
                assertThat(failure(owner, open, sql).getSQLState()).isEqualTo("0A000");
            }
            assertThat(failure(owner, open, current, "WITH w AS (" + delete + ") SELECT")
                            .getSQLState())
                    .isEqualTo("0A000");
        }
        assertThat(rows()).containsExactly("1 hidden");
    }

    @Test
    void aHandlerMissesADuplicateOnAnotherShardButNoneIsStored() throws SQLException {
        owner.execute(
                "CREATE UNIQUE INDEX ON note (secret)",
                "INSERT INTO note SELECT " + here + ", n FROM generate_series(1, 9) n",
                "CREATE FUNCTION try_note(a int, b text) RETURNS void LANGUAGE plpgsql AS"
                        + " 'BEGIN INSERT INTO note VALUES (a, b); EXCEPTION WHEN unique_violation THEN NULL; END'");
        for (int taken = 1; taken <= 9; taken++) {
            SQLException error = failure(owner, "SELECT try_note(" + there + ", '" + taken + "')");
            assertThat(error.getSQLState()).isEqualTo("23505");
        }
        assertThat(cluster.shard(2).column("SELECT secret FROM note")).isEmpty();
    }

    @Test
    void codeChangesAKeyOnlyWithinAShard() throws SQLException {
        String beside = cluster.shard(1).value("SELECT max(k) FROM member");
        owner.execute("CREATE PROCEDURE hand_on(a int, b int) LANGUAGE sql AS 'UPDATE note SET k = b WHERE k = a'");
        SQLException refusal = failure(owner, "CALL hand_on(" + here + ", " + there + ")");
        assertThat(refusal.getSQLState()).isEqualTo("0A000");
        assertThat(refusal.getMessage()).contains("hand_on");
        owner.execute("CALL hand_on(" + here + ", " + beside + ")");
        assertThat(owner.value("SELECT k FROM note")).isEqualTo(beside);
    }

    @Test
    void aPartitionTakesNoRowOfAnotherShard() throws SQLException {
        owner.execute(
                "CREATE TABLE diary (k int, day int) PARTITION BY LIST (day)",
                "CREATE TABLE any_day PARTITION OF diary DEFAULT",
                "SELECT create_distributed_table('diary', 'k', colocate_with => 'member')");
        Endpoint direct = cluster.shard(1).as(owner.user(), owner.password());
        String insert = "INSERT INTO diary VALUES (" + there + ", 1)";
        assertThat(failure(direct, insert).getSQLState()).isEqualTo("DR001");
        assertThat(failure(direct, "BEGIN", "SELECT drover.expect_leaving_rows()", insert)
                        .getSQLState())
                .isEqualTo("DR001");
        assertThat(failure(direct, "BEGIN", "SELECT drover.expect_leaving_rows(true)", insert, "COMMIT")
                        .getSQLState())
                .isEqualTo("DR001");
        assertThat(failure(direct, "INSERT INTO diary VALUES (NULL, 1)").getSQLState())
                .isEqualTo("23502");
    }

    @Test
    void aStaleCopyIsNoDuplicateOfACarriedRow() throws Exception {
        owner.execute(
                "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
                "CREATE TRIGGER touches BEFORE INSERT OR UPDATE ON note FOR EACH ROW EXECUTE FUNCTION touch()",
                "UPDATE note SET k = " + there,
                "INSERT INTO note VALUES (" + here + ", 'hidden')");
        String back = "UPDATE note SET k = " + here + " WHERE k = " + there;
        HandMove move = HandMove.start(cluster, "note", Long.parseLong(here), 3);
        try {
            assertThat(failure(clerk, back).getSQLState()).isEqualTo("23505");
            assertThat(isSpoilt(move)).isFalse();
            owner.execute("DELETE FROM note WHERE k = " + here);
            clerk.execute(back);
            assertThat(isSpoilt(move)).isTrue();
        } finally {
            move.end();
        }
        assertThat(rows()).containsExactly("1 hidden");
    }

    @Test
    void refusesCascadesThatCannotFollowTheRow() throws SQLException {
        owner.execute(
                "CREATE TABLE staff (id int PRIMARY KEY, k int NOT NULL, boss int REFERENCES staff ON UPDATE CASCADE)",
                "CREATE TABLE tenant (id int PRIMARY KEY)",
                "SELECT create_distributed_table('staff', 'k', colocate_with => 'member'), create_reference_table('tenant')",
                "INSERT INTO staff VALUES (1, " + there + ", 2), (2, " + there + ", NULL)",
                "UPDATE staff SET k = " + here,
                "INSERT INTO tenant VALUES (" + here + ")",
                "ALTER TABLE note ADD FOREIGN KEY (k) REFERENCES tenant ON UPDATE CASCADE");
        assertThat(failure(owner, "UPDATE staff SET id = id - 1, k = " + there).getMessage())
                .contains("a cascade within the table");
        assertThat(failure(owner, "UPDATE tenant SET id = " + there).getMessage())
                .contains("a cascade from a reference table");
    }

    @Test
    void noRowLeavesUnlessARouterTakesIt() throws SQLException {
        Endpoint direct = cluster.shard(1).as(clerk.user(), clerk.password());
        String expect = "SELECT drover.expect_leaving_rows()";
        assertThat(failure(direct, "BEGIN", move()).getSQLState()).isEqualTo("DR001");
        assertThat(failure(direct, "BEGIN", expect, move(), "COMMIT").getSQLState())
                .isEqualTo("DR001");
        assertThat(failure(direct, "BEGIN", expect, move(), expect).getSQLState())
                .isEqualTo("DR001");
        assertThat(failure(clerk, "SELECT * FROM drover.take_leaving_rows()").getSQLState())
                .isEqualTo("42501");
        assertThat(failure(direct, "SELECT drover.stage_arriving_rows(repeat('ab', 64), '{1}')")
                        .getSQLState())
                .isEqualTo("42501");
        assertThat(rows()).containsExactly("1 hidden");
    }

    @Test
    void carriesManyParcels() throws SQLException {
        owner.execute("INSERT INTO note SELECT n, repeat(n::text, 200) FROM generate_series(1, 2000) n");
        clerk.execute("UPDATE note SET k = k + 10000");
        assertThat(owner.value("SELECT count(*) FROM note WHERE secret = repeat((k - 10000)::text, 200)"))
                .isEqualTo("2000");
    }

    @Test
    void aRowEntersAndLeavesASlotOnEitherSideOfItsMove() throws Exception {
        String moving = cluster.shard(1).value("SELECT max(k) FROM member");
        String enter = "UPDATE note SET k = " + moving;
        HandMove move = HandMove.start(cluster, "note", Long.parseLong(moving), 3);
        try {
            clerk.execute(move(), enter);
            assertThat(rows()).containsExactly("1 hidden");
            move.arm();
            clerk.execute(move(), enter, "UPDATE note SET k = " + here);
            move.cutOver().settle();
            clerk.execute(enter);
        } finally {
            move.end();
        }
        assertThat(rows()).containsExactly("2 hidden");
    }

    private static boolean isSpoilt(HandMove move) throws SQLException {
        return !move.other()
                .column("SELECT id FROM drover.spoilt_move WHERE id = " + move.id())
                .isEmpty();
    }

    /** A key of that shard which no member has. */
    private static String strangerAt(int shard) throws SQLException {
        return cluster.shard(0)
                .value("SELECT min(k) FROM generate_series(100, 200) k, drover.locate('member', k) l (slot, shard) "
                        + "WHERE shard = 's" + (shard + 1) + "'");
    }

    private static String move() {
        return "UPDATE note SET k = " + there;
    }

    /** Each row's shard and secret. */
    private static List<String> rows() throws SQLException {
        return Stream.of(
                        cluster.shard(1).column("SELECT '1 ' || secret FROM note ORDER BY 1"),
                        cluster.shard(2).column("SELECT '2 ' || secret FROM note ORDER BY 1"))
                .flatMap(List::stream)
                .toList();
    }

    private static SQLException failure(Endpoint as, String... statements) {
        return catchThrowableOfType(SQLException.class, () -> as.execute(statements));
    }
}
