package dev.drover.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.router.login.DatabaseUrl;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Work that a small router must get through, each on a fresh one. A router that runs out of memory exits. */
final class MemoryTrials {
    private static final String LIMITS = "384 MB of heap and 128 MB of direct memory";

    private static final String JAVA_OPTIONS = "-Xmx384m -XX:MaxDirectMemorySize=128m";
    private static final int IDLE_CLIENTS = 5_000;
    private static final String WIDE_ROWS = "SELECT repeat('x', 2148) FROM pgbench_accounts";
    private static final String SORTED_ROWS =
            "SELECT hashint4(aid * 10 + n) FROM pgbench_accounts, generate_series(0, 9) n ORDER BY 1";

    private interface Trial {
        void run(DatabaseUrl router) throws IOException, SQLException, InterruptedException;
    }

    private MemoryTrials() {}

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        Tools tools = turns.servers().tools();
        Pgbench.load(tools, turns.servers().url(Target.DROVER), true);
        run(
                turns,
                "5,000 idle clients",
                router -> holdIdleClients(router, IDLE_CLIENTS, "SELECT abalance FROM pgbench_accounts WHERE aid = "));
        run(turns, "a result of 2 GB", router -> read(tools, router, WIDE_ROWS, Pgbench.ACCOUNTS));
        run(
                turns,
                "a sorted result of 10 million rows",
                router -> read(tools, router, SORTED_ROWS, 10 * Pgbench.ACCOUNTS));
    }

    private static void run(Turns turns, String title, Trial trial)
            throws IOException, SQLException, InterruptedException {
        System.err.println(title + " ...");
        try (Service router = turns.servers().startRouter(JAVA_OPTIONS)) {
            double millis = Turns.millis(() -> trial.run(router.url()));
            turns.report()
                    .table("A router with " + LIMITS, "Peak resident", "Seconds")
                    .add(title, router.peakResident(), Table.tenths(millis / 1000));
        }
    }

    /** Each client runs the query, with a key after it, when it connects, and another once all are there. */
    static void holdIdleClients(DatabaseUrl router, int count, String query) throws SQLException {
        List<Connection> clients = new ArrayList<>();
        try {
            while (clients.size() < count) {
                clients.add(router.open());
                lookUp(clients.getLast(), query + clients.size());
            }
            for (Connection client : clients) {
                lookUp(client, query + 1);
            }
        } finally {
            for (Connection client : clients) {
                client.close();
            }
        }
    }

    private static void lookUp(Connection client, String query) throws SQLException {
        try (Statement statement = client.createStatement()) {
            statement.execute(query);
        }
    }

    /** From version 17 on psql takes the rows as one stream; before that, through a cursor. */
    private static void read(Tools tools, DatabaseUrl router, String query, int expectedRows)
            throws IOException, InterruptedException {
        Process psql = tools.client("psql", router, List.of("-XAt", "--set=FETCH_COUNT=10000", "--command=" + query))
                .redirectError(Redirect.INHERIT)
                .start();
        boolean sorted = query.contains("ORDER BY");
        int rows = 0;
        try (BufferedReader out = psql.inputReader(UTF_8)) {
            int last = Integer.MIN_VALUE;
            for (String line = out.readLine(); line != null; line = out.readLine()) {
                int value = sorted ? Integer.parseInt(line) : last;
                if (value < last) {
                    throw new IOException("row " + (rows + 1) + " is out of order");
                }
                last = value;
                rows++;
            }
        }
        if (psql.waitFor() != 0 || rows != expectedRows) {
            throw new IOException("psql read " + rows + " of " + expectedRows + " rows");
        }
    }
}
