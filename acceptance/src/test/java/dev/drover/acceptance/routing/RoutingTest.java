package dev.drover.acceptance.routing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Tag("versions")
class RoutingTest {
    private static final String REFUSED = "0A000";
    private static final long SEED = Long.getLong("drover.seed", 1);
    private static final int STATEMENTS = Integer.getInteger("drover.statements", 500);

    private TestCluster cluster;
    private Connection drover;
    private Connection postgres;

    @BeforeAll
    void start() throws IOException, SQLException {
        cluster = TestCluster.start(3);
        String schema = SqlFile.read(RoutingTest.class, "schema.sql");
        cluster.router().psql().input(schema).run().orFail();
        cluster.oracle().psql().input(schema).run().orFail();
    }

    @AfterAll
    void stop() throws IOException, SQLException {
        cluster.close();
    }

    @BeforeEach
    void connect() throws SQLException {
        drover = cluster.router().connect(Map.of("preferQueryMode", "simple"));
        postgres = cluster.oracle().connect();
        Sql.execute(postgres, "SET jit = off");
        Sql.execute(drover, "SET jit = off");
    }

    @AfterEach
    void disconnect() throws SQLException {
        drover.close();
        postgres.close();
    }

    @Test
    void whateverIsSentToOneShardHasPostgresAnswer() throws SQLException {
        Sql.execute(drover, "SET drover.single_shard_only = on");
        assertThat(compareRandomStatements(STATEMENTS, "")).isGreaterThan(STATEMENTS / 8);
    }

    @Test
    void aKeyScopeIsADatabaseWithOneKeysRows() throws SQLException {
        Sql.execute(drover, "SET drover.key = '1'");
        int statements = STATEMENTS / 5;
        assertThat(compareRandomStatements(statements, "DELETE FROM a WHERE k <> 1; DELETE FROM b WHERE k <> 1"))
                .isGreaterThan(statements * 9 / 10);
    }

    /** @return how many Drover answered */
    private int compareRandomStatements(int count, String preparation) throws SQLException {
        KeyedStatements statements = new KeyedStatements(SEED);
        int answered = 0;
        for (int i = 0; i < count; i++) {
            String sql = statements.next();
            Sql.execute(drover, "BEGIN");
            List<String> actual = answer(drover, sql);
            Sql.execute(drover, "ROLLBACK");
            if (!actual.equals(List.of(REFUSED))) {
                Sql.execute(postgres, "BEGIN; " + preparation);
                List<String> expected = answer(postgres, sql);
                Sql.execute(postgres, "ROLLBACK");
                assertThat(actual).as("seed %d: %s", SEED, sql).isEqualTo(expected);
                answered++;
            }
        }
        return answered;
    }

    @Test
    void aScopedTableKeepsItsSystemColumnsRowTypeAndLocks() throws SQLException {
        Sql.execute(drover, "BEGIN", "SET LOCAL drover.key = '2'");
        Sql.execute(postgres, "BEGIN", "DELETE FROM a WHERE k <> 2", "DELETE FROM b WHERE k <> 2");
        Sql.execute(postgres, "DELETE FROM account WHERE id <> 2", "SET LOCAL drover.key = '2'");
        agree(
                "SELECT tableoid::regclass, pg_typeof(a), public.a.v FROM public.a FOR UPDATE",
                "SELECT b.tableoid::regclass, * FROM r JOIN b USING (k) FOR UPDATE OF b",
                "SELECT c.balance, count(*) FROM account c LEFT JOIN a ON true GROUP BY c.id",
                "SELECT x FROM a t (x) WHERE(v = 1)OR(v = 2)",
                "TABLE a ORDER BY 1",
                "INSERT INTO entry (amount) VALUES (5) RETURNING account",
                "CALL pay(2, 1)",
                "UPDATE account SET balance = balance + 1 RETURNING *",
                "DELETE FROM a");
        assertThat(answer(drover, "INSERT INTO a VALUES (2, 7), (1, 7)")).containsExactly("42501");
    }

    @Test
    void codeThatKeepsToItsKeyRunsUnchanged() throws SQLException {
        Sql.execute(drover, "BEGIN");
        Sql.execute(postgres, "BEGIN");
        agree(
                "INSERT INTO entry (account, amount) VALUES (1, 10), (2, 20), (42, 30)",
                "CALL pay(1, 5)",
                "CALL pay(amount => 6, who => 2)",
                "DO $$ BEGIN CALL pay(2, 7); END $$",
                "SELECT balance_of(1), entries_of(1)",
                "SELECT id, balance_of(id), entries_of(id), fee() FROM account",
                "SELECT * FROM account");
    }

    @Test
    void otherCodeIsRefusedUntilItIsDeclared() throws SQLException {
        assertThat(List.of(
                        "SELECT wipe()",
                        "UPDATE account SET balance = fee() WHERE id = 1",
                        "SELECT rows_of('a', 1)",
                        "SELECT query_to_xml('TABLE a', true, true, '')",
                        "SELECT create_reference_table('setting') FROM a"))
                .allSatisfy(sql -> assertThat(answer(drover, sql)).as(sql).containsExactly(REFUSED));
        Sql.execute(drover, "SELECT create_distributed_function('rows_of(text, bigint)', 'who', colocate_with => 'a')");
        agree("SELECT rows_of('a', 1)", "SELECT rows_of('b', 42)");
    }

    private void agree(String... statements) throws SQLException {
        for (String sql : statements) {
            List<String> expected = answer(postgres, sql);
            assertThat(expected.getLast()).as(sql).startsWith("rows");
            assertThat(answer(drover, sql)).as(sql).isEqualTo(expected);
        }
    }

    /** The rows in sorted order and their count, or else the error's code. */
    private static List<String> answer(Connection connection, String sql) throws SQLException {
        List<String> rows = new ArrayList<>();
        Statement statement = connection.createStatement();
        try (statement) {
            if (!statement.execute(sql)) {
                return List.of("rows " + statement.getUpdateCount());
            }
            ResultSet result = statement.getResultSet();
            while (result.next()) {
                StringBuilder row = new StringBuilder();
                for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
                    row.append(result.getString(i)).append('|');
                }
                rows.add(row.toString());
            }
        } catch (SQLException error) {
            return List.of(error.getSQLState());
        }
        rows.sort(null);
        rows.add("rows " + rows.size());
        return rows;
    }

    @Test
    void aCallableStatementsResultIsNoArgument() throws SQLException {
        Sql.execute(
                drover,
                "CREATE TABLE called (k int)",
                "SELECT create_distributed_table('called', 'k')",
                "INSERT INTO called VALUES (1), (2), (42)",
                "CREATE FUNCTION times(factor int, wanted int) RETURNS int LANGUAGE plpgsql"
                        + " AS 'BEGIN RETURN (SELECT k * factor FROM called WHERE k = wanted); END'");
        try (Connection connection = cluster.router().connect();
                CallableStatement call = connection.prepareCall("{? = call times(?, ?)}")) {
            call.registerOutParameter(1, Types.INTEGER);
            call.setInt(2, 2);
            for (int key : List.of(1, 2, 42)) {
                call.setInt(3, key);
                call.execute();
                assertThat(call.getInt(1)).isEqualTo(2 * key);
            }
        }
    }

    @Test
    void aParametersDefaultIsPartOfTheCall() throws SQLException {
        Sql.execute(
                drover,
                "CREATE TABLE tallied (k int)",
                "SELECT create_distributed_table('tallied', 'k')",
                "INSERT INTO tallied VALUES (1), (2), (42)",
                "CREATE FUNCTION how_many() RETURNS bigint LANGUAGE sql RETURN (SELECT count(*) FROM tallied)",
                "CREATE FUNCTION given(n bigint DEFAULT how_many()) RETURNS bigint LANGUAGE sql RETURN n");
        assertThat(answer(drover, "SELECT given()")).containsExactly("3|", "rows 1");
    }

    @Test
    void noRowIsStrandedWhileTheGuardIsOff() throws SQLException {
        Sql.execute(
                drover,
                "CREATE TABLE unguarded (k int)",
                "SELECT create_distributed_table('unguarded', 'k')",
                "INSERT INTO unguarded VALUES (2)",
                "CREATE TRIGGER t BEFORE UPDATE ON unguarded"
                        + " FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
                "SET session_replication_role = replica");
        assertThat(answer(drover, "UPDATE unguarded SET k = 1")).containsExactly(REFUSED);
    }
}
