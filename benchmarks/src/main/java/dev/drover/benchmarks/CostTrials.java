package dev.drover.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.Planner;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.route.Arguments;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.sql.Source;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.load.Cost;
import dev.drover.router.load.Tally;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.postgresql.PGConnection;

/** What single parts of the router cost. */
final class CostTrials {
    private static final int STATEMENTS = 20_000;
    private static final int COPY_ROWS = 2_000_000;
    private static final int WARM_UPS = 6;
    private static final String KEYED = "SELECT abalance FROM pgbench_accounts WHERE aid = ";

    private final Turns turns;
    private final ClusterState cluster;
    private final PlanContext context;

    private CostTrials(Turns turns, ClusterState cluster) {
        this.turns = turns;
        this.cluster = cluster;
        context = new PlanContext(cluster.schema(), turns.servers().home().role(), List.of("public"), Set.of(), null);
    }

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        Pgbench.load(turns.servers().tools(), turns.servers().url(Target.DROVER), true);
        CostTrials trials;
        try (Router router = Router.start(RouterConfig.of(turns.servers().home()))) {
            trials = new CostTrials(turns, router.catalog().current());
        }
        trials.planning("a keyed select", "SELECT abalance AS c%d FROM pgbench_accounts WHERE aid = 7");
        trials.planning(
                "an ORM's join with a sort and a limit",
                "SELECT o.id AS c%d, o.total, o.user_id, u.id, u.email FROM purchases o JOIN users u ON u.id = o.user_id"
                        + " WHERE o.tenant_id = 7 AND o.total > 10 ORDER BY o.id DESC LIMIT 20");
        trials.planning(
                "an insert", "INSERT INTO purchases (tenant_id, user_id, total) VALUES (7, 1, 2) RETURNING id AS c%d");
        trials.counting();
        trials.splitting("text");
        trials.splitting("csv");
    }

    /** Each statement has another column name, and so a shape that the planner hasn't seen. */
    private void planning(String what, String format) throws IOException, SQLException, InterruptedException {
        List<String> statements =
                IntStream.range(0, STATEMENTS).mapToObj(format::formatted).toList();
        report("planning " + what + " for the first time, µs", WARM_UPS, unused -> {
            Planner planner = new Planner();
            return microsEach(() -> {
                for (String statement : statements) {
                    Source source = Source.of(statement);
                    planner.plan(source, context).footprint().shards(cluster.map(), Arguments.of(source));
                }
            });
        });
    }

    /** All that measuring load adds to a statement, for keys that seldom repeat, which is its worst case. */
    private void counting() throws IOException, SQLException, InterruptedException {
        Plan plan = new Planner().plan(Source.of(KEYED + 1), context);
        ShardSet shard = cluster.map().only(cluster.map().home());
        List<Arguments> keys = new Random(1)
                .ints(STATEMENTS, 1, Pgbench.ACCOUNTS)
                .mapToObj(key -> Arguments.of(Source.of(KEYED + key)))
                .toList();
        report("counting a statement for its key, slot and shard, µs", 10 * WARM_UPS, unused -> {
            Tally tally = new Tally();
            return microsEach(() -> {
                for (Arguments arguments : keys) {
                    long start = System.nanoTime();
                    SoleKey key = SoleKey.of(plan.footprint(), cluster.map(), arguments);
                    tally.add(shard, key, new Cost(false, false, System.nanoTime() - start, 1, 60));
                }
            });
        });
    }

    /** The router's whole process is timed, with its reading and writing of sockets. */
    private void splitting(String format) throws IOException, SQLException, InterruptedException {
        byte[] rows = IntStream.range(0, COPY_ROWS)
                .mapToObj(n -> n + "\t" + n % 1000
                        + "\ta line of text, of about the length that an address or a title has\t2027-01-01 12:00:00\n")
                .collect(Collectors.joining())
                .getBytes(UTF_8);
        Servers servers = turns.servers();
        try (AdminSession admin = AdminSession.open(servers.url(Target.DROVER), 0);
                Connection client = servers.url(Target.DROVER).open()) {
            admin.script("CREATE UNLOGGED TABLE public.split (id bigint, n int, body text, at text)");
            admin.script("SELECT drover.create_distributed_table('public.split', 'id', colocate_with => 'none')");
            report("splitting COPY in " + format + ", MB for each second of the router's CPU", 1, unused -> {
                admin.script("TRUNCATE public.split");
                double before = servers.proxyCpuMicros(Target.DROVER);
                client.unwrap(PGConnection.class)
                        .getCopyAPI()
                        .copyIn(
                                "COPY split FROM STDIN (FORMAT " + format + ", DELIMITER E'\\t')",
                                new ByteArrayInputStream(rows));
                return rows.length / (servers.proxyCpuMicros(Target.DROVER) - before);
            });
            admin.script("DROP TABLE public.split");
        }
    }

    private static double microsEach(Turns.Work work) throws IOException, SQLException, InterruptedException {
        return Turns.millis(work) * 1000 / STATEMENTS;
    }

    private void report(String title, int warmUps, Turns.Measurement<Target> measurement)
            throws IOException, SQLException, InterruptedException {
        Double figure = turns.medians(title, List.of(Target.DROVER), unused -> warmUps, measurement)
                .get(Target.DROVER);
        turns.report().table("A part of the router", "Figure").add(title, Table.tenths(figure));
    }
}
