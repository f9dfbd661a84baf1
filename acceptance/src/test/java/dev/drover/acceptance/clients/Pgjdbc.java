package dev.drover.acceptance.clients;

import static dev.drover.acceptance.harness.Sql.rows;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** pgjdbc, on items.sql, with every statement prepared and every value binary that can be. */
record Pgjdbc(Connection connection) {
    static List<String> use(Endpoint database) throws SQLException {
        try (Connection connection = database.connect(Map.of("prepareThreshold", "-1"));
                Connection rewriting = database.connect(Map.of("reWriteBatchedInserts", "true"))) {
            Pgjdbc client = new Pgjdbc(connection);
            return new Steps()
                    .add("prepared", client::prepared)
                    .add("batch", () -> client.batch(100))
                    .add("rewritten batch", () -> new Pgjdbc(rewriting).batch(200))
                    .add("failed batch", client::failedBatch)
                    .add("fetch size", client::fetchSize)
                    .add("updatable result", client::updatableResult)
                    .add("copy", client::copy)
                    .add("metadata", client::metadata)
                    .add("cancel", () -> client.cancel(database))
                    .lines();
        }
    }

    /** For the clients that are built on this driver and have no COPY of their own. */
    static long copyIn(Connection connection, String target, String csv) throws SQLException {
        try {
            return connection
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn("COPY " + target + " FROM STDIN CSV", new StringReader(csv));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Object prepared() throws SQLException {
        List<Object> seen = new ArrayList<>();
        for (String key : List.of("=", ">")) {
            try (PreparedStatement query = connection.prepareStatement(
                    "SELECT id, feelings, tags, place, price, at, token FROM items WHERE tenant " + key
                            + " ? AND feeling = ANY (?) ORDER BY id")) {
                for (int tenant = 0; tenant < 10; tenant++) {
                    query.setInt(1, tenant);
                    query.setArray(2, connection.createArrayOf("mood", new String[] {"sad", "glad"}));
                    seen.add(rows(query.executeQuery()));
                }
            }
        }
        return seen;
    }

    private Object batch(int id) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement(
                "INSERT INTO items (tenant, id, feeling, tags, price, raw, token) VALUES (?, ?, ?, ?, ?, ?, ?)")) {
            for (int tenant = 0; tenant < 11; tenant++) {
                Object[] values = {
                    tenant, id, null, new String[] {"é", null}, BigDecimal.TEN, new byte[2], new UUID(1, 2)
                };
                for (int i = 0; i < values.length; i++) {
                    insert.setObject(i + 1, values[i]);
                }
                insert.setObject(3, "fine", Types.OTHER);
                insert.addBatch();
            }
            return Arrays.toString(insert.executeBatch())
                    + Sql.rows(connection, "SELECT tenant, tags, token FROM items WHERE id = " + id + " ORDER BY 1");
        }
    }

    private Object failedBatch() throws SQLException {
        connection.setAutoCommit(false);
        try (PreparedStatement insert = connection.prepareStatement(
                "INSERT INTO users (tenant, email) VALUES (?, ?)", Statement.RETURN_GENERATED_KEYS)) {
            for (int tenant = 0; tenant < 10; tenant++) {
                insert.setLong(1, tenant);
                insert.setString(2, tenant % 9 + "@example.com");
                insert.addBatch();
            }
            return insert.executeBatch();
        } catch (BatchUpdateException e) {
            connection.rollback();
            return e.getSQLState() + Sql.rows(connection, "TABLE users");
        } finally {
            connection.setAutoCommit(true);
        }
    }

    private Object fetchSize() throws SQLException {
        connection.setAutoCommit(false);
        try (Statement query = connection.createStatement()) {
            query.setFetchSize(4);
            ResultSet result = query.executeQuery("SELECT tenant, id FROM items WHERE id < 20 ORDER BY id");
            List<String> names = new ArrayList<>();
            while (result.next()) {
                names.add(Sql.value(
                        connection,
                        "UPDATE items SET name = name || '!' WHERE id = " + result.getInt(2) + " RETURNING name"));
            }
            return names;
        } finally {
            connection.setAutoCommit(true);
        }
    }

    /** The driver finds the table and its key through the OIDs in the result's description. */
    private Object updatableResult() throws SQLException {
        List<Object> seen = new ArrayList<>();
        try (Statement query =
                connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE)) {
            for (String where : List.of("tenant = 1", "tenant = 2", "tenant = 3", "true")) {
                ResultSet result = query.executeQuery("SELECT * FROM items WHERE " + where + " ORDER BY id LIMIT 1");
                result.next();
                result.updateString("name", where);
                result.updateRow();
                result.refreshRow();
                seen.add(List.of(
                        result.getString("name"),
                        result.getMetaData().getTableName(1),
                        result.getMetaData().isNullable(1),
                        result.getMetaData().getColumnTypeName(5)));
            }
        }
        return seen;
    }

    private Object copy() throws SQLException, IOException {
        CopyManager copier = connection.unwrap(PGConnection.class).getCopyAPI();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        copier.copyOut("COPY items TO STDOUT (FORMAT binary)", out);
        Sql.execute(connection, "TRUNCATE items");
        long copied =
                copier.copyIn("COPY items FROM STDIN (FORMAT binary)", new ByteArrayInputStream(out.toByteArray()));
        out.reset();
        copier.copyOut("COPY (SELECT * FROM items ORDER BY id, tenant LIMIT 5) TO STDOUT (FORMAT csv)", out);
        return copied + " " + out.toString(UTF_8);
    }

    private Object metadata() throws SQLException {
        Sql.execute(
                connection,
                "CREATE TABLE orders (id serial PRIMARY KEY, tenant bigint, user_id bigint REFERENCES users)",
                "SELECT create_distributed_table('orders', 'tenant', colocate_with => 'users')");
        DatabaseMetaData found = connection.getMetaData();
        String schema = connection.getSchema();
        return List.of(
                rows(found.getTables(null, schema, "%", null)),
                rows(found.getColumns(null, schema, "orders", "%")),
                rows(found.getPrimaryKeys(null, schema, "items")),
                rows(found.getImportedKeys(null, schema, "orders")),
                rows(found.getIndexInfo(null, schema, "users", false, true)).size());
    }

    private Object cancel(Endpoint database) throws Exception {
        try (Statement slow = connection.createStatement()) {
            return Cancels.stateOf(database, () -> slow.execute(Cancels.SLOW), slow::cancel) + " "
                    + Sql.value(connection, "SELECT count(*) FROM items");
        }
    }
}
