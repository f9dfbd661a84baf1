package dev.drover.benchmarks;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** How keyed updates fare beside one key that floods its shard with slow statements. */
final class FloodTrials {
    private static final int FLOOD_CLIENTS = 100;
    private static final int FLOODING_KEY = 1;
    /** Routers learn of a limit within two seconds. */
    private static final Duration SETTLING = Duration.ofMillis(2500);

    private enum Case {
        NO_FLOOD,
        /** No setting turns admission off, but it can't act on a flood whose key the router can't read. */
        UNCONTROLLED,
        POOL_SHARE,
        LIMITED
    }

    private FloodTrials() {}

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        Pgbench.load(turns.servers().tools(), turns.servers().url(Target.DROVER), true);
        compare(turns, "statements that wait for 200 ms", "pg_sleep(0.2)");
        compare(turns, "statements that compute", "(SELECT count(*) FROM generate_series(1, 50000))");
    }

    private static void compare(Turns turns, String title, String work)
            throws IOException, SQLException, InterruptedException {
        Map<Case, Double> p99 =
                turns.medians(title, List.of(Case.values()), unused -> 0, kind -> measure(turns, kind, work));
        List<String> cells = new ArrayList<>(List.of(title));
        for (Case kind : Case.values()) {
            cells.add(Table.tenths(p99.get(kind)));
        }
        turns.report()
                .table(
                        "Others' p99 in ms, beside a flood of",
                        "No flood",
                        "No admission control",
                        "Default",
                        "Limit of 1")
                .add(cells.toArray(String[]::new));
    }

    private static double measure(Turns turns, Case kind, String work) throws IOException, InterruptedException {
        Tools tools = turns.servers().tools();
        DatabaseUrl router = turns.servers().url(Target.DROVER);
        try (AdminSession admin = AdminSession.open(router, 0)) {
            String limit = "SELECT drover.limit_key('public.pgbench_accounts', ?::text, concurrency => ?::int)";
            admin.execute(limit, FLOODING_KEY, kind == Case.LIMITED ? 1 : null);
            String keys = FLOODING_KEY + (kind == Case.UNCONTROLLED ? ", " + absentNeighbour(admin) : "");
            Process flood = tools.client("pgbench", router, List.of("-n", "-f-", "-T600", "-c" + FLOOD_CLIENTS))
                    .redirectErrorStream(true)
                    .redirectOutput(Redirect.DISCARD)
                    .start();
            try {
                if (kind != Case.NO_FLOOD) {
                    flood.outputWriter()
                            .append("BEGIN;\nSELECT " + work + " FROM pgbench_accounts WHERE aid IN (" + keys
                                    + ");\nEND;")
                            .close();
                }
                Thread.sleep(SETTLING);
                return PgbenchRun.of(
                                tools,
                                router,
                                SqlFile.read(FloodTrials.class, "update.sql"),
                                List.of("--client=16", "--rate=100", "--time=" + turns.seconds()))
                        .p99Millis();
            } finally {
                flood.destroy();
                admin.execute(limit, FLOODING_KEY, null);
            }
        }
    }

    /** A key with no row, on the flooding key's shard. */
    private static String absentNeighbour(AdminSession admin) {
        return admin.value("""
                SELECT max(k) FROM generate_series(-100, -1) k
                WHERE (drover.locate('public.pgbench_accounts', k)).shard
                    = (drover.locate('public.pgbench_accounts', ?::bigint)).shard""", FLOODING_KEY);
    }
}
