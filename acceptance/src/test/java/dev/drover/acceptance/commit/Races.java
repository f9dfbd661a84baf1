package dev.drover.acceptance.commit;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** For tests that stop a statement at a locked row. */
final class Races {
    private Races() {}

    /** Whether any statement waits for a row, on the oracle or on one of three shards. */
    static boolean isWaiting(TestCluster cluster) throws SQLException {
        for (Endpoint server : List.of(cluster.oracle(), cluster.shard(0), cluster.shard(1), cluster.shard(2))) {
            if (!server.column("SELECT pid FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted")
                    .isEmpty()) {
                return true;
            }
        }
        return false;
    }

    static List<String> answer(Endpoint side, String sql) throws SQLException {
        try (Connection connection = side.connect()) {
            return answer(connection, sql);
        }
    }

    /** The first column in order, the count of rows, or the error. */
    static List<String> answer(Connection connection, String sql) {
        try (Statement statement = connection.createStatement()) {
            if (!statement.execute(sql)) {
                return List.of("rows: " + statement.getUpdateCount());
            }
            List<String> values = new ArrayList<>();
            for (ResultSet rows = statement.getResultSet(); rows.next(); ) {
                values.add(rows.getString(1));
            }
            return values.stream().sorted().toList();
        } catch (SQLException e) {
            return List.of(e.getSQLState(), e.getMessage());
        }
    }
}
