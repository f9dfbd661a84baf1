package dev.drover.acceptance.write;

import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;

class RandomWritesTest {
    private static final int STATEMENTS = Integer.getInteger("drover.writes.samples", 120);
    private static final List<String> TABLES = List.of("near", "kin", "far", "ref", "home");

    @Test
    void leaveTheRowsThatPostgresLeaves() throws Exception {
        try (TestCluster cluster = TestCluster.start(3);
                Connection drover = cluster.router().connect();
                Connection plain = cluster.oracle().connect()) {
            fill(drover);
            fill(plain);
            SoftAssertions softly = new SoftAssertions();
            int changing = 0;
            for (int seed = 0; seed < STATEMENTS; seed++) {
                String sql = new RandomWrite(seed).statement();
                String expected = outcome(plain, sql);
                softly.assertThat(outcome(drover, sql))
                        .as("seed %d: %s", seed, sql)
                        .isEqualTo(expected);
                changing += expected.matches("[1-9]\\d* \\[.*") ? 1 : 0;
            }
            softly.assertThat(changing).as("writes that changed rows").isGreaterThan(STATEMENTS / 2);
            softly.assertAll();
        }
    }

    private static void fill(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        for (String table : TABLES) {
            Sql.execute(connection, "CREATE TABLE " + table + " (k int NOT NULL, x int)");
        }
        Sql.execute(
                connection,
                "SELECT create_distributed_table('near', 'k')",
                "SELECT create_distributed_table('kin', 'k', colocate_with => 'near')",
                "SELECT create_distributed_table('far', 'k', colocate_with => 'none')",
                "SELECT create_reference_table('ref')",
                "CREATE VIEW kin_view AS SELECT * FROM kin WHERE x IS DISTINCT FROM 2");
        for (int i = 0; i < TABLES.size(); i++) {
            Sql.execute(
                    connection,
                    "INSERT INTO %s SELECT g * g / %d %% 13, nullif(g * %d %% 11, 4) FROM generate_series(1, 14) g"
                            .formatted(TABLES.get(i), i + 2, i + 3));
        }
        connection.commit();
        // Tables without statistics look large enough to compile queries for.
        Sql.execute(connection, "SET jit = off");
        connection.commit();
    }

    private static String outcome(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            String target = sql.replaceFirst(".*?(?:UPDATE|FROM|INTO) (\\w+) .*", "$1");
            int count = statement.executeUpdate(sql);
            return count + " " + Sql.rows(connection, "TABLE " + target + " UNION ALL TABLE far ORDER BY 1, 2");
        } catch (SQLException e) {
            return e.getSQLState() + " " + e.getMessage().lines().findFirst().orElse("");
        } finally {
            connection.rollback();
        }
    }
}
