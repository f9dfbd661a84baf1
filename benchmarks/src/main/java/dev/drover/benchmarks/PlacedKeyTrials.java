package dev.drover.benchmarks;

import dev.drover.planner.Planner;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.route.Arguments;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.sql.Source;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.ClusterState;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** Routing and the guard, in a keyspace where 10,000 keys have slots of their own and in one where none has. */
final class PlacedKeyTrials {
    private static final int PLACED = 10_000;
    /** Half of the keys in use are placed. */
    private static final int KEYS = 2 * PLACED;

    private static final int BATCH = 100;
    private static final int STATEMENTS = 20_000;
    private static final int OWNED_KEYS = 15_000;
    private static final int ROWS_A_KEY = 15;
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final int WRITES = 50;
    private static final List<String> TABLES = List.of("none_placed", "many_placed");

    private final Turns turns;
    private final String type;

    private PlacedKeyTrials(Turns turns, String type) {
        this.turns = turns;
        this.type = type;
    }

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        for (String type : List.of("bigint", "text")) {
            PlacedKeyTrials trials = new PlacedKeyTrials(turns, type);
            try (AdminSession router = AdminSession.open(turns.servers().url(Target.DROVER), 0);
                    AdminSession home = AdminSession.open(turns.servers().home(), 0)) {
                System.err.printf("Placed %s keys in %.0f ms%n", type, Turns.millis(() -> trials.load(router, home)));
                trials.routing();
                trials.guarding();
                trials.writing(router);
                router.script("DROP TABLE public." + String.join(", public.", TABLES));
            }
        }
    }

    /** The placed keys all go to the second shard, so that half of them are away from their hash's. */
    private void load(AdminSession router, AdminSession home) throws InterruptedException {
        for (String table : TABLES) {
            router.script("CREATE TABLE public.%s (k %s, n int, PRIMARY KEY (k, n))".formatted(table, type));
            router.script("SELECT drover.create_distributed_table('public.%s', 'k', colocate_with => 'none')"
                    .formatted(table));
        }
        // In the order of their hashes, the new slots of one shard form a single run until they are moved.
        List<String> keys = home.column(
                "SELECT i FROM generate_series(0, ?) i ORDER BY drover.slot_of(i::" + type + ")", PLACED - 1);
        for (int first = 0; first < PLACED; first += BATCH) {
            home.execute(
                    "SELECT drover.isolate_key(id, k) FROM drover.keyspace_of_table('public.many_placed'), unnest(?::text[]) k",
                    (Object) keys.subList(first, first + BATCH).toArray(String[]::new));
        }
        home.execute(
                "SELECT drover.move_slots('public.many_placed', ?, 's2', rollback_window => '0')",
                Slots.COUNT + "-" + (Slots.COUNT + PLACED - 1));
        while (home.isTrue("EXISTS (SELECT FROM drover.open_move)")) {
            Thread.sleep(100);
        }
        if (home.isTrue("EXISTS (SELECT FROM drover.placed_keys WHERE keyspace = 'many_placed' AND shard <> 's2')")) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "the move of the placed keys failed");
        }
    }

    private void routing() throws IOException, SQLException, InterruptedException {
        ClusterState cluster;
        try (Router router = Router.start(RouterConfig.of(turns.servers().home()))) {
            cluster = router.catalog().current();
        }
        PlanContext context =
                new PlanContext(cluster.schema(), turns.servers().home().role(), List.of("public"), Set.of(), null);
        Planner planner = new Planner();
        report("CPU for routing a keyed select", 30, table -> {
            List<String> statements = new Random(1)
                    .ints(STATEMENTS, 0, KEYS)
                    .mapToObj(key -> "SELECT n FROM " + table + " WHERE k = '" + key + "'")
                    .toList();
            long startNanos = THREADS.getCurrentThreadCpuTime();
            for (String statement : statements) {
                Source source = Source.of(statement);
                planner.plan(source, context).footprint().shards(cluster.map(), Arguments.of(source));
            }
            return (THREADS.getCurrentThreadCpuTime() - startNanos) / 1e3 / STATEMENTS;
        });
    }

    /** Straight into the second shard, with keys that it owns. */
    private void guarding() throws IOException, SQLException, InterruptedException {
        try (AdminSession shard = AdminSession.open(turns.servers().shards().getLast(), 0)) {
            report("CPU for a row of a bulk insert, with its guard", 1, table -> {
                String relation = "public." + table;
                shard.script(
                        ("CREATE TEMP TABLE owned AS SELECT * FROM (SELECT i::%s AS k FROM generate_series(0, %d) i) every"
                                        + " WHERE %s LIMIT %d")
                                .formatted(
                                        type,
                                        2 * KEYS,
                                        shard.value("SELECT drover.owns_row_sql(?::regclass)", relation),
                                        OWNED_KEYS));
                shard.script("BEGIN");
                double before = backendCpuMicros(shard);
                shard.script("INSERT INTO %s SELECT k, n FROM owned, generate_series(1, %d) n"
                        .formatted(relation, ROWS_A_KEY));
                double micros = (backendCpuMicros(shard) - before) / OWNED_KEYS / ROWS_A_KEY;
                shard.script("ROLLBACK");
                shard.script("DROP TABLE owned");
                shard.script("VACUUM " + relation);
                return micros;
            });
        }
    }

    private void writing(AdminSession router) throws IOException, SQLException, InterruptedException {
        repeat(router, "a keyed insert, through the router", 20 * WRITES, "INSERT INTO public.%s VALUES ('%d', 0)");
        repeat(
                router,
                "an update that computes a new key, through the router",
                WRITES,
                "UPDATE public.%s SET k = nullif(k, '-1') WHERE k = '%d'");
    }

    private void repeat(AdminSession router, String title, int times, String format)
            throws IOException, SQLException, InterruptedException {
        report(title, 3, table -> {
            router.script("BEGIN");
            double millis = Turns.millis(() -> {
                for (int i = 0; i < times; i++) {
                    router.script(format.formatted(table, i * (KEYS / times)));
                }
            });
            router.script("ROLLBACK");
            return millis * 1000 / times;
        });
    }

    private static double backendCpuMicros(AdminSession shard) {
        return ProcessHandle.of(shard.number("SELECT pg_backend_pid()"))
                        .flatMap(backend -> backend.info().totalCpuDuration())
                        .orElseThrow()
                        .toNanos()
                / 1e3;
    }

    private void report(String what, int warmUps, Turns.Measurement<String> measurement)
            throws IOException, SQLException, InterruptedException {
        String title = what + ", " + type + " keys";
        Map<String, Double> micros = turns.medians(title, TABLES, unused -> warmUps, measurement);
        Double none = micros.get(TABLES.getFirst());
        Double many = micros.get(TABLES.getLast());
        turns.report()
                .table("Microseconds, by the keys with slots of their own", "None", "10,000", "Ratio")
                .add(title, Table.tenths(none), Table.tenths(many), Table.ratio(many, none));
    }
}
