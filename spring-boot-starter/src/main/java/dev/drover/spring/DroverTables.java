package dev.drover.spring;

import dev.drover.router.resource.SqlFile;
import dev.drover.spring.command.Commands;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/**
 * Makes the starter's tables. Call it from a migration, on a connection through a router; it neither commits nor closes
 * the connection. The SQL is beside this class, for migrations that would rather include it.
 */
public final class DroverTables {
    private static final String DESCRIBE = """
            SELECT quote_literal(t.table_name::text), format_type(a.atttypid, NULL)
            FROM drover.tables t JOIN pg_attribute a ON a.attrelid = t.table_name AND a.attname = t.key_column
            WHERE t.table_name = ?::regclass""";

    private DroverTables() {}

    /** Makes the tables for commands, the outbox and sagas, in the keyspace of a distributed table. */
    public static void create(Connection connection, String distributedTable) throws SQLException {
        run(connection, beside(connection, distributedTable, script("commands.sql", Commands.TABLE)));
        run(connection, beside(connection, distributedTable, SqlFile.read(DroverTables.class, "outbox.sql")));
    }

    /** Makes a table for the commands of a further keyspace, which {@link Commands#in} then uses. */
    public static void createCommands(Connection connection, String distributedTable) throws SQLException {
        String script = script("commands.sql", Commands.tableFor(distributedTable));
        run(connection, beside(connection, distributedTable, script));
    }

    /** Makes the table for salted counters. It is a keyspace of its own, so that one counter spreads over all shards. */
    public static void createCounters(Connection connection) throws SQLException {
        run(connection, SqlFile.read(DroverTables.class, "counters.sql"));
    }

    private static String script(String file, String table) {
        return SqlFile.read(DroverTables.class, file).replace(Commands.TABLE, table);
    }

    private static String beside(Connection connection, String table, String script) throws SQLException {
        try (PreparedStatement describe = connection.prepareStatement(DESCRIBE)) {
            describe.setString(1, table);
            try (ResultSet found = describe.executeQuery()) {
                if (!found.next()) {
                    throw new SQLException(
                            "table " + table + " is not distributed. Call create_distributed_table on it first.",
                            "22023");
                }
                return script.replace("${key_type}", found.getString(2)).replace("'${keyspace}'", found.getString(1));
            }
        }
    }

    private static void run(Connection connection, String script) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(script);
        }
    }
}
