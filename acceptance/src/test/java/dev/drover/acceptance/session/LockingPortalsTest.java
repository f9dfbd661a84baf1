package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Locking queries over several shards that are fetched in parts, while their own transaction changes their rows. */
class LockingPortalsTest extends OnShop {
    private static final String CHANGE = "UPDATE orders SET note = 'changed' WHERE order_id IN (1, 6, 7, 12)";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT order_id, total FROM orders WHERE order_id < $1 ORDER BY 1 FOR UPDATE",
                "SELECT FROM orders WHERE order_id < $1 ORDER BY order_id FOR SHARE",
                "SELECT order_id, now() = now() FROM orders WHERE order_id < $1 ORDER BY 1 OFFSET 1 FOR NO KEY UPDATE",
                "SELECT order_id, name FROM orders JOIN customers USING (customer_id) WHERE order_id < $1 ORDER BY 1 FOR UPDATE",
                "SELECT order_id FROM orders WHERE order_id > $1 ORDER BY 1 LIMIT 8 FOR UPDATE SKIP LOCKED"
            })
    void passOverRowsThatHaveChanged(String query) throws IOException {
        try (Twins twins = new Twins(cluster)) {
            twins.query("BEGIN");
            twins.send(c -> c.parse("", query)
                    .bind("p", "", "20")
                    .describePortal("p")
                    .execute("p", 3)
                    .sync());
            twins.query(CHANGE);
            twins.send(c -> c.execute("p", 3).sync());
            twins.query("MOVE 1 IN p", "UPDATE customers SET tier = tier WHERE customer_id % 2 = 0");
            twins.send(c -> c.execute("p").execute("p").sync());
            twins.query("ROLLBACK");
        }
    }

    @Test
    void passOverRowsThatChangeBetweenBindAndExecute() throws IOException {
        try (Twins twins = new Twins(cluster)) {
            twins.query("BEGIN");
            twins.send(c -> c.parse("", "SELECT order_id FROM orders WHERE order_id < 9 ORDER BY 1 FOR UPDATE")
                    .bind("p", "")
                    .sync());
            twins.query(CHANGE);
            twins.send(c -> c.execute("p").sync());
            twins.query("ROLLBACK");
        }
    }

    @Test
    void refuseToGoOnAtAChangedRowUnderALimit() throws IOException {
        try (Twins twins = new Twins(cluster)) {
            twins.query("BEGIN");
            twins.send(c -> c.parse("", "SELECT order_id FROM orders ORDER BY 1 LIMIT 8 FOR UPDATE")
                    .bind("p", "")
                    .execute("p", 3)
                    .sync());
            twins.query(CHANGE);
            twins.send(c -> c.execute("p", 2).sync());
            assertThat(twins.drover().execute("p", 1).sync().transcript().getFirst())
                    .contains("0A000");
        }
    }

    @Test
    void serveALoopThatFetchesAndUpdates() throws SQLException {
        assertThat(walk(cluster.router())).isNotEmpty().isEqualTo(walk(cluster.oracle()));
    }

    /** The driver asks for some columns in binary from the sixth round on. */
    private static List<String> walk(Endpoint database) throws SQLException {
        List<String> seen = new ArrayList<>();
        try (Connection connection = database.connect();
                PreparedStatement query = connection.prepareStatement(
                        "SELECT order_id, name FROM orders o JOIN customers USING (customer_id)"
                                + " WHERE order_id < ? ORDER BY order_id FOR UPDATE OF o")) {
            connection.setAutoCommit(false);
            query.setFetchSize(2);
            for (int round = 0; round < 7; round++) {
                query.setInt(1, 10 + round);
                try (ResultSet rows = query.executeQuery()) {
                    while (rows.next()) {
                        long id = rows.getLong(1);
                        seen.add(id + rows.getString(2));
                        Sql.execute(
                                connection,
                                "UPDATE orders SET note = 'seen' WHERE order_id IN (%d, %d)".formatted(id, id + 3));
                    }
                }
                connection.rollback();
            }
        }
        return seen;
    }
}
