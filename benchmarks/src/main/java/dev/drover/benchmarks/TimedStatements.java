package dev.drover.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.drover.acceptance.tpch.Tpch;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.postgresql.PGConnection;

/** Workloads of one long statement at a time, from one client. */
final class TimedStatements {
    private static final int COPY_ROWS = 500_000;
    private static final double TPCH_SCALE = 0.1;
    private static final List<Target> DATABASES = List.of(Target.POSTGRES, Target.DROVER);

    private static final int COPY_WARM_UPS = 10;

    private TimedStatements() {}

    static void copy(Turns turns) throws IOException, SQLException, InterruptedException {
        byte[] rows = IntStream.rangeClosed(1, COPY_ROWS)
                .mapToObj(n -> n + "\t" + n % 1000 + "\ta line of text that belongs to row " + n + "\n")
                .collect(joining())
                .getBytes(UTF_8);
        String title = "COPY of 500,000 rows";
        Map<Target, Double> millis = turns.medians(title, DATABASES, target -> COPY_WARM_UPS, target -> {
            try (Connection connection = turns.servers().url(target).open();
                    Statement statement = connection.createStatement()) {
                statement.execute("DROP TABLE IF EXISTS loaded");
                statement.execute("CREATE TABLE loaded (id bigint PRIMARY KEY, n int, body text)");
                if (target == Target.DROVER) {
                    statement.execute("SELECT create_distributed_table('loaded', 'id')");
                }
                // What the DDL sets off, in routers and on disk, is no part of the COPY.
                Thread.sleep(500);
                return Turns.millis(() -> connection
                        .unwrap(PGConnection.class)
                        .getCopyAPI()
                        .copyIn("COPY loaded FROM STDIN", new ByteArrayInputStream(rows)));
            }
        });
        report(turns, "One statement, in milliseconds", title, millis);
    }

    static void tpch(Turns turns) throws IOException, SQLException, InterruptedException {
        try (Connection plain = turns.servers().url(Target.POSTGRES).open();
                Connection drover = turns.servers().url(Target.DROVER).open()) {
            System.err.println("Loading TPC-H ...");
            Tpch.load(plain, TPCH_SCALE, false);
            Tpch.load(drover, TPCH_SCALE, true);
            Map<Target, Double> geometricMean = new EnumMap<>(Target.class);
            for (int number = 1; number <= Tpch.QUERY_COUNT; number++) {
                String title = "TPC-H query " + number;
                String query = Tpch.query(number);
                Set<List<String>> answers = new HashSet<>();
                Map<Target, Double> millis = turns.medians(
                        title,
                        DATABASES,
                        target -> Turns.millis(
                                () -> answers.add(values(target == Target.DROVER ? drover : plain, query))));
                if (answers.size() != 1) {
                    throw new IOException("the answers to " + title + " differ");
                }
                report(turns, "TPC-H, in milliseconds", "query " + number, millis);
                millis.forEach((target, figure) ->
                        geometricMean.merge(target, Math.pow(figure, 1.0 / Tpch.QUERY_COUNT), (a, b) -> a * b));
            }
            report(turns, "TPC-H, in milliseconds", "geometric mean", geometricMean);
        }
    }

    private static void report(Turns turns, String table, String title, Map<Target, Double> millis) {
        Double plain = millis.get(Target.POSTGRES);
        Double drover = millis.get(Target.DROVER);
        turns.report()
                .table(table, "PostgreSQL", "Drover", "Drover / PostgreSQL")
                .add(title, Table.tenths(plain), Table.tenths(drover), Table.ratio(drover, plain));
    }

    /** Sorted, since a query's order may leave ties. */
    private static List<String> values(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            List<String> rows = new ArrayList<>();
            while (result.next()) {
                StringBuilder row = new StringBuilder();
                for (int column = result.getMetaData().getColumnCount(); column > 0; column--) {
                    row.append(result.getString(column)).append('|');
                }
                rows.add(row.toString());
            }
            return rows.stream().sorted().toList();
        }
    }
}
