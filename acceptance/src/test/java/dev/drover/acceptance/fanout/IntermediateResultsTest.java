package dev.drover.acceptance.fanout;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IntermediateResultsTest extends Fixture {
    private static final String LARGE_SORT = "SELECT id, label FROM big ORDER BY label OFFSET 29990";
    private static final String LARGE_JOIN =
            "SELECT count(*), max(a.label || b.label) FROM big a JOIN big b ON a.other = b.id";
    private static final String CORRELATED =
            "SELECT id, (SELECT max(b.id) FROM big b WHERE b.other = a.id) FROM big a WHERE id < 40 ORDER BY id";

    @ParameterizedTest
    @ValueSource(strings = {"on", "off"})
    void valuesOfAnyTypeCrossUnchanged(String pushdown) throws SQLException {
        assertSame(
                "SET drover.pushdown = " + pushdown,
                "SELECT * FROM odd ORDER BY id",
                "SELECT * FROM odd WHERE id < 0 ORDER BY id",
                "SELECT o, to_json(o) FROM odd o ORDER BY id DESC LIMIT 3",
                "SELECT ROW(id, size), ARRAY[ROW(name)] FROM odd ORDER BY real DESC LIMIT 3",
                "SELECT id FROM odd ORDER BY name, word DESC, id",
                "SELECT min(word), max(name), max(size), array_agg(DISTINCT sizes::text) FROM odd",
                "SELECT id FROM odd ORDER BY reading DESC, id",
                "SELECT pg_typeof(array_agg(positive)), pg_typeof(array_agg(steps)) FROM odd",
                "SELECT b.id, o.positive FROM big b LEFT JOIN odd o USING (id) WHERE b.id < 30 ORDER BY 1",
                "SELECT id, pg_sleep(0) FROM odd ORDER BY id LIMIT 2");
    }

    @Test
    void outputSettingsCostNoPrecision() throws SQLException {
        assertSame(
                "SET drover.pushdown = off",
                "SET extra_float_digits = -10",
                "SET IntervalStyle = sql_standard",
                "SELECT float8send((reading).value), float4send(reals[1]), float8send(lower(floats)), "
                        + "extract(epoch FROM periods[1]), array_dims(grid) FROM odd ORDER BY id");
    }

    @ParameterizedTest
    @ValueSource(strings = {"RESET ALL", "BEGIN READ ONLY", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"})
    void largeInputsWorkInAnyTransaction(String first) throws SQLException {
        assertSame(first, "SELECT count(*) FROM note WHERE id = -1", LARGE_SORT, LARGE_JOIN, CORRELATED);
    }

    @Test
    void largeInputsSeeOwnWritesAndStillCommitInTwoPhases() throws SQLException {
        assertSame(
                "BEGIN",
                "UPDATE big SET label = 'zz' || label WHERE id < 20",
                "SAVEPOINT s",
                LARGE_SORT,
                LARGE_JOIN,
                "SELECT count(*) FROM big WHERE label IN (SELECT label FROM big WHERE other % 5 <> 0)",
                "COMMIT",
                LARGE_SORT);
    }

    @Test
    void aRoleThatMayMakeNoTemporaryTableGetsItsAnswer() throws SQLException {
        String database = cluster.router().database();
        cluster.router()
                .execute(
                        "CREATE ROLE fanout_reader LOGIN PASSWORD 'reader'",
                        "GRANT SELECT ON big TO fanout_reader",
                        "REVOKE TEMPORARY ON DATABASE " + database + " FROM PUBLIC");

        assertThat(cluster.router().as("fanout_reader", "reader").rows(LARGE_JOIN))
                .isEqualTo(cluster.oracle().rows(LARGE_JOIN));
    }

    @Test
    void nothingStaysOnConnections() throws SQLException {
        try (Connection connection = cluster.router().connect()) {
            Sql.execute(connection, LARGE_JOIN, "BEGIN", "DELETE FROM note WHERE id < 0", LARGE_JOIN);
            assertThat(Sql.column(connection, "SELECT name FROM pg_cursors WHERE name <> ''"))
                    .isEmpty();
            Sql.execute(connection, "COMMIT");
            assertThat(failure(connection, "SELECT 1 / (id - 77) FROM (SELECT * FROM big ORDER BY label OFFSET 1) s")
                            .getSQLState())
                    .isEqualTo("22012");
        }
        for (int i = 0; i < SHARDS; i++) {
            assertThat(cluster.shard(i).column("SELECT relname FROM pg_class WHERE relpersistence = 't'"))
                    .isEmpty();
        }
    }

    @Test
    void preparedQueriesTakeParametersAndGiveBinaryRowsInParts() throws SQLException {
        for (String order : List.of("", " ORDER BY other")) {
            try (Connection connection = cluster.router().connect(Map.of("prepareThreshold", "-1"));
                    PreparedStatement query = connection.prepareStatement("SELECT id FROM big WHERE id <= ?" + order)) {
                connection.setAutoCommit(false);
                query.setFetchSize(1000);
                for (int limit : new int[] {5, 5, 5, 25_000, 0}) {
                    query.setInt(1, limit);
                    List<Integer> ids = new ArrayList<>();
                    try (ResultSet rows = query.executeQuery()) {
                        while (rows.next()) {
                            ids.add(rows.getInt(1));
                        }
                    }
                    assertThat(ids.stream().sorted().toList())
                            .isEqualTo(IntStream.rangeClosed(1, limit).boxed().toList());
                }
            }
        }
    }

    @Test
    void aShapeThatWasSmallMayTurnLarge() throws SQLException {
        String[] queries = IntStream.concat(IntStream.generate(() -> 9).limit(20), IntStream.of(30_000, 9))
                .mapToObj(limit -> "SELECT md5(string_agg(label, '' ORDER BY other)) FROM big WHERE id < " + limit)
                .toArray(String[]::new);

        assertSame(queries);
    }

    @Test
    void allStepsSeeOneStateWhileOthersCommit() throws Exception {
        AtomicBoolean reading = new AtomicBoolean(true);
        CompletableFuture<Void> writer = CompletableFuture.runAsync(() -> {
            try (Connection connection = cluster.router().connect()) {
                for (int id = 1; reading.get(); id += 2) {
                    Sql.execute(connection, "INSERT INTO note VALUES (" + id + ", 'a'), (" + (id + 1) + ", 'a')");
                }
            } catch (SQLException e) {
                throw new IllegalStateException(e);
            }
        });
        try (Connection connection = cluster.router().connect()) {
            for (int i = 0; i < 100; i++) {
                assertThat(
                                Sql.rows(
                                        connection,
                                        "SELECT count(*) % 2, count(*) FILTER (WHERE id > (SELECT max(id) FROM note)) FROM note"))
                        .containsExactly(List.of("0", "0"));
            }
        } finally {
            reading.set(false);
            writer.get();
            cluster.router().execute("DELETE FROM note");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "SCROLL", "NO SCROLL"})
    void cursorsMoveForwardAsPostgresDoes(String kind) throws SQLException {
        assertSame(
                "BEGIN",
                "DECLARE c " + kind + " CURSOR FOR SELECT id, label FROM big ORDER BY other",
                "FETCH 0 c",
                "FETCH 3 c",
                "MOVE 0 c",
                "DELETE FROM big WHERE other < 500",
                "MOVE 100 c",
                "FETCH RELATIVE 5 c",
                "FETCH ABSOLUTE 200 c",
                "FETCH BACKWARD -2 c",
                "MOVE 29790 c",
                "FETCH ALL c",
                "FETCH c",
                "CLOSE c",
                "ROLLBACK");
    }

    @Test
    void scrollCursorsGoBackAndHeldOnesOutliveTheTransaction() throws SQLException {
        assertSame(
                "BEGIN",
                "DECLARE \"Held\" SCROLL CURSOR WITH HOLD FOR SELECT id, amount, readings FROM odd ORDER BY id",
                "FETCH LAST \"Held\"",
                "FETCH BACKWARD 3 \"Held\"",
                "COMMIT",
                "FETCH PRIOR \"Held\"",
                "FETCH FIRST \"Held\"",
                "CLOSE \"Held\"");
    }

    @Test
    void aStreamingCursorGivesEachFetchItsFormatAndRefusesToGoBack() throws SQLException {
        try (Connection connection = cluster.router().connect(Map.of("prepareThreshold", "2"));
                PreparedStatement fetch = connection.prepareStatement("FETCH 1 FROM c")) {
            Sql.execute(connection, "BEGIN", "DECLARE c CURSOR FOR SELECT id FROM odd ORDER BY id");
            for (int id = 1; id < 6; id++) {
                try (ResultSet rows = fetch.executeQuery()) {
                    assertThat(rows.next()).isTrue();
                    assertThat(rows.getInt(1)).isEqualTo(id);
                }
            }
            assertThat(failure(connection, "FETCH PRIOR c").getSQLState()).isEqualTo("0A000");
            Sql.execute(connection, "ROLLBACK", "BEGIN", "DECLARE c NO SCROLL CURSOR FOR SELECT id FROM odd");
            assertThat(failure(connection, "FETCH PRIOR c").getSQLState()).isEqualTo("55000");
        }
    }
}
