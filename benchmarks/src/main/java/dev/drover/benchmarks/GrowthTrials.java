package dev.drover.benchmarks;

import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A job of ten times the usual size, and a tenth of it, each on a fresh router. The time includes the shards' work.
 * {@link ShardCountTrials} does the same for shards.
 */
final class GrowthTrials {
    private static final String JAVA_OPTIONS = "-Xmx1g";
    private static final int GROWTH = 10;

    private interface Job {
        void run(DatabaseUrl router, Statement statement, int size) throws SQLException, IOException;
    }

    private record Cost(double millis, double cpuMillis, String peakResident) {}

    private GrowthTrials() {}

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        compare(
                turns,
                "an `INSERT` of 100,000 rows",
                100_000,
                (router, statement, size) -> insertRows(statement, size));
        compare(
                turns,
                "a value of 100 MB, written and read",
                100 << 20,
                (router, statement, size) -> passValue(statement, size));
        compare(
                turns,
                "10,000 clients",
                10_000,
                (router, statement, size) ->
                        MemoryTrials.holdIdleClients(router, size, "SELECT v FROM growth.item WHERE k = "));
        compare(
                turns,
                "2,000 tables, made, written and read",
                2_000,
                (router, statement, size) -> useTables(statement, size));
    }

    private static void compare(Turns turns, String title, int size, Job job)
            throws IOException, SQLException, InterruptedException {
        System.err.println(title + " ...");
        Cost tenth = measure(turns, size / GROWTH, job);
        Cost whole = measure(turns, size, job);
        turns.report()
                .table(
                        "Ten times the usual size",
                        "Milliseconds",
                        "For a tenth",
                        "Ratio",
                        "Router's CPU, ms",
                        "For a tenth",
                        "Ratio",
                        "Peak resident",
                        "For a tenth")
                .add(
                        title,
                        Table.whole(whole.millis()),
                        Table.whole(tenth.millis()),
                        Table.ratio(whole.millis(), tenth.millis()),
                        Table.whole(whole.cpuMillis()),
                        Table.whole(tenth.cpuMillis()),
                        Table.ratio(whole.cpuMillis(), tenth.cpuMillis()),
                        whole.peakResident(),
                        tenth.peakResident());
    }

    private static Cost measure(Turns turns, int size, Job job) throws IOException, SQLException, InterruptedException {
        try (Service router = turns.servers().startRouter(JAVA_OPTIONS);
                Connection connection = router.url().open();
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE SCHEMA growth");
            try {
                createTable(statement, "growth.item");
                double before = router.cpuMicros();
                double millis = Turns.millis(() -> job.run(router.url(), statement, size));
                return new Cost(millis, (router.cpuMicros() - before) / 1000, router.peakResident());
            } finally {
                statement.execute("DROP SCHEMA growth CASCADE");
            }
        }
    }

    private static void createTable(Statement statement, String name) throws SQLException {
        statement.execute("CREATE TABLE " + name + " (k int PRIMARY KEY, v text)");
        statement.execute("SELECT create_distributed_table('" + name + "', 'k')");
    }

    private static void useTables(Statement statement, int count) throws SQLException {
        for (int number = 0; number < count; number++) {
            String name = "growth.t" + number;
            createTable(statement, name);
            statement.execute("INSERT INTO %1$s VALUES (1), (2); SELECT count(*) FROM %1$s".formatted(name));
        }
    }

    private static void insertRows(Statement statement, int rows) throws SQLException {
        statement.execute(IntStream.range(0, rows)
                .mapToObj(k -> "(" + k + ", 'row " + k + "')")
                .collect(Collectors.joining(", ", "INSERT INTO growth.item VALUES ", "")));
    }

    private static void passValue(Statement statement, int bytes) throws SQLException, IOException {
        String value = "x".repeat(bytes);
        try (PreparedStatement insert =
                statement.getConnection().prepareStatement("INSERT INTO growth.item VALUES (1, ?)")) {
            insert.setString(1, value);
            insert.execute();
        }
        try (ResultSet rows = statement.executeQuery("SELECT v FROM growth.item")) {
            if (!rows.next() || !value.equals(rows.getString(1))) {
                throw new IOException("the value came back changed");
            }
        }
    }
}
