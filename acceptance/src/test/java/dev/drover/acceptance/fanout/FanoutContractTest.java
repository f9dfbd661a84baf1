package dev.drover.acceptance.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FanoutContractTest extends Fixture {
    private static final String COUNT = "SELECT count(*) FROM big";
    private static final int MAX_POLLS = 600;

    @Test
    void limitsRefuseWhatExceedsThem() throws SQLException {
        try (Connection connection = cluster.router().connect()) {
            assertThat(failure(connection, "SET drover.max_shards = 'all'").getSQLState())
                    .isEqualTo("22023");

            assertThat(failure(connection, "SET drover.max_shard = 2").getSQLState())
                    .isEqualTo("42704");
            Sql.execute(connection, "SET drover.max_shards = 2");
            assertThat(failure(connection, COUNT).getSQLState()).isEqualTo("53400");
            assertThat(Sql.value(connection, COUNT + " WHERE id IN (1, 2)")).isEqualTo("2");

            Sql.execute(connection, "RESET ALL", "SET drover.max_intermediate_size = '300kB'");
            assertThat(failure(connection, "SELECT * FROM big ORDER BY label").getSQLState())
                    .isEqualTo("53400");
            assertThat(Sql.rows(connection, "SELECT * FROM big")).hasSize(30_000);

            Sql.execute(connection, "SET drover.single_shard_only = on");
            assertThat(failure(connection, COUNT).getSQLState()).isEqualTo("0A000");
            assertThat(failure(connection, "UPDATE big SET other = 0").getSQLState())
                    .isEqualTo("0A000");
            assertThat(Sql.value(connection, COUNT + " WHERE id = 1")).isEqualTo("1");
        }
    }

    @Test
    void shardsTakeTurnsUnderABoundOnConcurrency() throws SQLException {
        assertSame("SET drover.max_concurrent_shards = 1", COUNT, COUNT, COUNT);
    }

    @Test
    void aSlowShardIsNamedOrLeftOut() throws SQLException {
        String others = countWithout(1);
        try (Connection blocker = cluster.shard(1).connect();
                Connection connection = cluster.router().connect()) {
            Sql.execute(connection, COUNT, "SET drover.shard_timeout = '2s'");
            Sql.execute(blocker, "BEGIN", "LOCK TABLE big");

            SQLException late = failure(connection, COUNT);
            assertThat(late.getSQLState()).isEqualTo("57014");
            assertThat(late.getMessage()).contains("shard \"s2\" did not answer");
            assertPartial(connection, others, "s2");
        }
    }

    @Test
    void aShardThatIsDownIsNamedOrLeftOut() throws Exception {
        String others = countWithout(2);
        cluster.server(2).stop();
        try (Connection connection = cluster.router().connect()) {
            assertThat(failure(connection, COUNT).getMessage()).contains("s3");
            assertPartial(connection, others, "s3");
            assertThat(failure(connection, "INSERT INTO note SELECT 1, count(*) FROM big")
                            .getMessage())
                    .contains("s3");
        } finally {
            cluster.server(2).start();
        }
        try (Connection connection = cluster.router().connect()) {
            Sql.execute(connection, "SET drover.partial_results = on");
            awaitRows(connection, COUNT, List.of(List.of("30000")));
        }
    }

    @Test
    void aShardThatIsShuttingDownIsLeftOut() throws Exception {
        String others = countWithout(2);
        Endpoint shard = cluster.server(2).superuser("postgres");
        try (Connection lingering = shard.connect()) {
            long backend = Long.parseLong(Sql.value(lingering, "SELECT pg_backend_pid()"));
            // After SIGTERM the server refuses logins with 57P03, until its last client has left.
            ProcessHandle.of(backend)
                    .flatMap(ProcessHandle::parent)
                    .orElseThrow()
                    .destroy();
            Await.until(() -> catchThrowable(() -> shard.execute("SELECT")) != null, true);
            Sql.execute(lingering, """
                    SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()""");
            try (Connection connection = cluster.router().connect()) {
                assertPartial(connection, others, "s3");
            }
        } finally {
            cluster.server(2).stop();
            cluster.server(2).start();
        }
        try (Connection connection = cluster.router().connect()) {
            Sql.execute(connection, "SET drover.partial_results = on");
            awaitRows(connection, COUNT, List.of(List.of("30000")));
        }
    }

    private String countWithout(int shard) throws SQLException {
        return Long.toString(
                30_000 - Long.parseLong(cluster.shard(shard).column(COUNT).getFirst()));
    }

    private static void assertPartial(Connection connection, String count, String missing) throws SQLException {
        Sql.execute(connection, "SET drover.partial_results = on");
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(COUNT)) {
            assertThat(rows.next()).isTrue();
            assertThat(rows.getString(1)).isEqualTo(count);
            assertThat(statement.getWarnings().getMessage()).contains("shard \"" + missing + "\" is missing");
        }
    }

    @Test
    void theDeadlineStopsTheWorkOnEveryShard() throws Exception {
        try (Connection connection = cluster.router().connect()) {
            Sql.execute(connection, "SET statement_timeout = 300");
            assertThat(failure(connection, COUNT + " WHERE pg_sleep(600 + id) IS NULL")
                            .getSQLState())
                    .isEqualTo("57014");
        }
        for (int i = 0; i < SHARDS; i++) {
            try (Connection shard = cluster.shard(i).connect()) {
                awaitRows(shard, "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'", List.of());
            }
        }
    }

    @Test
    void explainShowsStepsShardsAndWhatCrossed() throws SQLException {
        assertThat(cluster.router().column("EXPLAIN (COSTS OFF) " + COUNT))
                .anyMatch(line -> line.startsWith("Scatter on s1, s2, s3 -> input"))
                .anyMatch(line -> line.matches("Finish on s\\d -> result"))
                .anyMatch(line -> line.startsWith("  SQL: SELECT"))
                .anyMatch(line -> line.contains("Seq Scan on big"));

        String json = cluster.router()
                .column("EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM big ORDER BY 3")
                .getFirst();
        assertThat(sumOf(json, "$[0].Steps[0].Shards[*].\"Output Rows\"")).isEqualTo(30_000);
        assertThat(sumOf(json, "$[0].Steps[1].Shards[0].\"Input Rows\"")).isEqualTo(30_000);
        assertThat(sumOf(json, "$[0].Steps[1].Shards[0].Explain[0].Plan.\"Plan Rows\""))
                .isEqualTo(30_000);
    }

    private long sumOf(String json, String path) throws SQLException {
        try (Connection connection = cluster.oracle().connect();
                PreparedStatement sum = connection.prepareStatement(
                        "SELECT sum(n::int) FROM jsonb_path_query(?::jsonb, ?::jsonpath) n")) {
            sum.setString(1, json);
            sum.setString(2, path);
            try (ResultSet rows = sum.executeQuery()) {
                rows.next();
                return rows.getLong(1);
            }
        }
    }

    @Test
    void explainOfAWriteListsItsStepsAndOnlyAnalyzeMakesIt() throws SQLException {
        cluster.router()
                .execute(
                        "CREATE TABLE explained (id int, n int)",
                        "SELECT create_distributed_table('explained', 'id')",
                        "INSERT INTO explained SELECT g, 0 FROM generate_series(1, 20) g");
        String total = "SELECT sum(n) FROM explained";
        assertThat(cluster.router().column("EXPLAIN (COSTS OFF) UPDATE explained SET n = 1"))
                .startsWith("Write on s1, s2, s3 -> result", "  SQL: UPDATE explained SET n = 1", "  Shard s1:")
                .contains("    Update on explained");
        assertThat(cluster.router().column("EXPLAIN INSERT INTO explained SELECT id + 1, 1 FROM explained"))
                .contains("Query -> rows", "Insert by key -> result");
        assertThat(cluster.router().column("EXPLAIN DELETE FROM explained WHERE id > (" + total + ")"))
                .contains("Write -> result");
        assertThat(cluster.router().value("EXPLAIN (FORMAT JSON) UPDATE explained SET id = id + 1, n = 1"))
                .contains("Insert by key");
        assertThat(cluster.router().value(total)).isEqualTo("0");
        assertThat(cluster.router()
                        .column("EXPLAIN ANALYZE UPDATE explained SET n = 2 RETURNING *")
                        .getLast())
                .startsWith("Execution Time");
        assertThat(cluster.router().value(total)).isEqualTo("40");
    }

    @Test
    void explainOfOneShardIsPostgresPlanWithTheShardNamed() throws SQLException {
        String query = "SELECT * FROM big WHERE id = 7";
        int owner = 0;
        while (cluster.shard(owner).rows(query).isEmpty()) {
            owner++;
        }

        List<String> lines = cluster.router().column("EXPLAIN (COSTS OFF) " + query);

        assertThat(lines.getLast()).isEqualTo("Shard: s" + (owner + 1));
        assertThat(lines.subList(0, lines.size() - 1))
                .isEqualTo(cluster.shard(owner).column("EXPLAIN (COSTS OFF) " + query));
    }

    @Test
    void formsThatNeedOneShardAreRefusedClearly() throws SQLException {
        try (Connection connection = cluster.router().connect(Map.of("preferQueryMode", "simple"))) {
            for (String sql : List.of(
                    "EXPLAIN (FORMAT YAML) " + COUNT, "DECLARE c CURSOR WITH HOLD FOR SELECT FROM odd ORDER BY id")) {
                assertThat(failure(connection, sql).getSQLState()).as(sql).isEqualTo("0A000");
            }
        }
    }

    @Test
    void aRoleSeesItsOwnStatementsWithoutTheirValues() throws Exception {
        cluster.router()
                .execute(
                        "CREATE ROLE fanout_counted LOGIN PASSWORD 'counted'",
                        "GRANT SELECT ON big TO fanout_counted",
                        COUNT);
        Endpoint counted = cluster.router().as("fanout_counted", "counted");
        counted.execute(COUNT + " WHERE label = 'x'", COUNT + " WHERE label = 'y'");

        try (Connection connection = counted.connect()) {
            awaitRows(
                    connection,
                    "SELECT query, calls, multi_shard_calls, mean_shards FROM drover.statements WHERE query ~ 'big'",
                    List.of(List.of(COUNT + " WHERE label = ?", "2", "2", "3")));
            assertThat(failure(connection, "TABLE drover.statement_total").getSQLState())
                    .isEqualTo("42501");
        }
    }

    private static void awaitRows(Connection connection, String query, List<List<String>> expected) throws Exception {
        for (int i = 0; i < MAX_POLLS && !Sql.rows(connection, query).equals(expected); i++) {
            Thread.sleep(50);
        }
        assertThat(Sql.rows(connection, query)).isEqualTo(expected);
    }
}
