package dev.drover.acceptance.harness;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One-line JDBC. Values come back as PostgreSQL's text, and NULL as null. */
public final class Sql {
    private Sql() {}

    public static void execute(Connection connection, String... statements) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            for (String sql : statements) {
                statement.execute(sql);
            }
        }
    }

    public static List<List<String>> rows(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            return rows(statement.executeQuery(query));
        }
    }

    /** Reads the result, and closes it. */
    public static List<List<String>> rows(ResultSet result) throws SQLException {
        try (result) {
            int width = result.getMetaData().getColumnCount();
            List<List<String>> rows = new ArrayList<>();
            while (result.next()) {
                List<String> row = new ArrayList<>();
                for (int column = 1; column <= width; column++) {
                    row.add(result.getString(column));
                }
                rows.add(row);
            }
            return rows;
        }
    }

    /** The first column of every row. */
    public static List<String> column(Connection connection, String query) throws SQLException {
        return rows(connection, query).stream().map(List::getFirst).toList();
    }

    /** The first column of the only row. */
    public static @Nullable String value(Connection connection, String query) throws SQLException {
        List<String> values = column(connection, query);
        if (values.size() != 1) {
            throw new AssertionError("expected one row, got " + values + " from: " + query);
        }
        return values.getFirst();
    }
}
