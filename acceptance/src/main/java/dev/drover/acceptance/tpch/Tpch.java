package dev.drover.acceptance.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Source;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Objects;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;

/**
 * TPC-H, with the data and the 22 queries of io.trino.tpch. On Drover, orders and lineitem are distributed by the order
 * key, and the other six tables are reference tables.
 */
public final class Tpch {
    public static final int QUERY_COUNT = 22;

    private static final int QUERY_WITH_VIEW = 15;

    private Tpch() {}

    /** Makes, fills, indexes and analyzes the tables, on a router or on plain PostgreSQL. */
    public static void load(Connection connection, double scale, boolean distribute) throws SQLException, IOException {
        run(connection, statements(Tpch.class, "tables.sql"));
        if (distribute) {
            run(connection, statements(Tpch.class, "distribute.sql"));
        }
        for (TpchTable<?> table : TpchTable.getTables()) {
            String copy = "COPY " + table.getTableName() + " FROM STDIN (DELIMITER '|')";
            try (Writer out = new OutputStreamWriter(
                    new PGCopyOutputStream(connection.unwrap(PGConnection.class), copy), UTF_8)) {
                for (TpchEntity row : table.createGenerator(scale, 1, 1)) {
                    String line = row.toLine();
                    // The generator ends each field with the delimiter, the last one too.
                    out.append(line, 0, line.length() - 1).append('\n');
                }
            }
        }
        run(connection, List.of(queryFile(QUERY_WITH_VIEW).getFirst()));
        run(connection, statements(Tpch.class, "indexes.sql"));
    }

    /** Query 1 to 22. The view that query 15 reads is made by {@link #load}. */
    public static String query(int number) {
        return queryFile(number).getLast();
    }

    private static List<String> queryFile(int number) {
        return statements(TpchTable.class, "queries/q" + number + ".sql");
    }

    private static List<String> statements(Class<?> neighbour, String resource) {
        try (InputStream in = Objects.requireNonNull(neighbour.getResourceAsStream(resource), resource)) {
            return Lexer.split(new String(in.readAllBytes(), UTF_8), true).stream()
                    .map(Source::text)
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void run(Connection connection, List<String> statements) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        }
    }
}
