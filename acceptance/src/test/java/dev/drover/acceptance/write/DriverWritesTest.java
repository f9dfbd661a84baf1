package dev.drover.acceptance.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class DriverWritesTest {
    private static TestCluster cluster;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(3);
        cluster.router()
                .execute(
                        "CREATE TABLE numbered (id bigint PRIMARY KEY, n int)",
                        "CREATE TABLE tokens (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int)",
                        "CREATE TABLE children (id bigint REFERENCES numbered ON DELETE CASCADE)",
                        "SELECT create_distributed_table('numbered', 'id'), create_distributed_table('tokens', 'id')",
                        "SELECT create_distributed_table('children', 'id', colocate_with => 'numbered')");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @Test
    void returnsRowsInInputOrderInPartsAndInBinary() throws SQLException {
        List<Integer> order = IntStream.range(0, 300).boxed().toList();
        String values = String.join(", ", Collections.nCopies(order.size(), "(?, ?)"));
        try (Connection connection = inTransaction();
                PreparedStatement insert = connection.prepareStatement(
                        "INSERT INTO tokens VALUES " + values + " RETURNING n, id::text, id")) {
            insert.setFetchSize(7);
            for (int round = 0; round < 3; round++) {
                for (int n : order) {
                    insert.setObject(2 * n + 1, new UUID(round, n));
                    insert.setInt(2 * n + 2, n);
                }
                assertThat(firstColumn(insert)).isEqualTo(order);
            }
        }
    }

    @Test
    void insertsArraysAndVolatileKeys() throws SQLException {
        List<Integer> order = IntStream.range(0, 60_000).boxed().toList();
        try (Connection connection = inTransaction();
                PreparedStatement insert = connection.prepareStatement(
                        "INSERT INTO tokens (n) SELECT n FROM unnest(?) n WHERE n >= ? RETURNING n")) {
            insert.setArray(1, connection.createArrayOf("int4", order.toArray()));
            insert.setInt(2, 0);
            assertThat(firstColumn(insert)).isEqualTo(order);
            Sql.execute(connection, "UPDATE tokens SET id = gen_random_uuid() WHERE n < 100");
            assertThat(Sql.value(connection, "SELECT count(DISTINCT n) FROM tokens"))
                    .isEqualTo("60000");
        }
    }

    @Test
    void splitsAHundredThousandRows() throws SQLException {
        String rows = IntStream.range(0, 100_000).mapToObj(i -> "(" + i + ",1)").collect(Collectors.joining(","));
        try (Connection connection = inTransaction();
                PreparedStatement insert = connection.prepareStatement("INSERT INTO numbered VALUES " + rows)) {
            assertThat(insert.executeUpdate()).isEqualTo(100_000);
        }
    }

    @Test
    void refusesWhatItCannotDoExactly() throws SQLException {
        List<String> refused = List.of(
                "MERGE INTO numbered t USING generate_series(1, 9) s (n) ON t.n = s.n AND random() < 2 WHEN NOT MATCHED THEN INSERT VALUES (s.n)",
                "WITH d AS (DELETE FROM numbered WHERE id < 9) MERGE INTO numbered USING generate_series(1, 9) g ON id = g"
                        + " WHEN NOT MATCHED THEN INSERT VALUES (g)",
                "WITH d AS (DELETE FROM numbered RETURNING n) DELETE FROM children WHERE id IN (TABLE d)",
                "COPY numbered FROM 'rows.csv'");
        for (String sql : refused) {
            try (Connection connection = inTransaction()) {
                Sql.execute(connection, "INSERT INTO numbered SELECT generate_series(1, 20)");
                assertThatThrownBy(() -> Sql.execute(connection, sql))
                        .as(sql)
                        .hasMessageContaining("Drover can't")
                        .isInstanceOfSatisfying(
                                SQLException.class,
                                e -> assertThat(e.getSQLState()).isEqualTo("0A000"));
            }
        }
    }

    @Test
    void anUpdateThatKeepsItsKeyIsOrdinary() throws SQLException {
        try (Connection connection = inTransaction();
                PreparedStatement update =
                        connection.prepareStatement("UPDATE numbered SET id = ?, n = 0 WHERE n = ?")) {
            Sql.execute(connection, "INSERT INTO numbered VALUES (5, 50)", "INSERT INTO children VALUES (5)");
            update.setLong(1, 5);
            update.setInt(2, 50);
            assertThat(update.executeUpdate()).isEqualTo(1);
            assertThat(Sql.value(connection, "SELECT count(*) FROM children")).isEqualTo("1");
        }
    }

    private static Connection inTransaction() throws SQLException {
        Connection connection = cluster.router().connect(Map.of("prepareThreshold", "1"));
        connection.setAutoCommit(false);
        return connection;
    }

    private static List<Integer> firstColumn(PreparedStatement statement) throws SQLException {
        List<Integer> values = new ArrayList<>();
        try (ResultSet rows = statement.executeQuery()) {
            while (rows.next()) {
                values.add(rows.getInt(1));
            }
        }
        return values;
    }
}
