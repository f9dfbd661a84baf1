package dev.drover.acceptance.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.SQLException;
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
                            UNION ALL SELECT image FROM drover.carried_row UNION ALL SELECT remover FROM drover.carrying_debt""")).isEmpty();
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
        SQLException refusal = failure(clerk, move());
        assertThat(refusal.getSQLState()).isEqualTo("0A000");
        assertThat(refusal.getMessage()).contains("stamps");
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
