package dev.drover.acceptance.clients;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import org.flywaydb.core.api.migration.BaseJavaMigration;
import org.flywaydb.core.api.migration.Context;

/** A Java migration for Flyway, which reads the version from the class's name. */
final class V4__Backfill extends BaseJavaMigration {
    @Override
    public void migrate(Context context) throws SQLException {
        Connection connection = context.getConnection();
        try (PreparedStatement query = connection.prepareStatement("SELECT id, tenant FROM items WHERE raw IS NULL");
                PreparedStatement update = connection.prepareStatement(
                        "UPDATE items SET feeling = ?, feelings = ?, raw = ? WHERE id = ?")) {
            query.setFetchSize(4);
            ResultSet items = query.executeQuery();
            while (items.next()) {
                update.setObject(1, "fine", Types.OTHER);
                update.setArray(2, connection.createArrayOf("feeling", new String[] {"fine", null}));
                update.setBytes(3, new byte[] {0, items.getByte("tenant")});
                update.setInt(4, items.getInt("id"));
                update.addBatch();
            }
            update.executeBatch();
        }
    }
}
