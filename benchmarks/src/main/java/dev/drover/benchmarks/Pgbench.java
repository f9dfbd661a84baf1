package dev.drover.benchmarks;

import static dev.drover.benchmarks.Table.ratio;
import static dev.drover.benchmarks.Table.tenths;
import static dev.drover.benchmarks.Table.whole;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Workloads that pgbench drives, on its tables at scale 10 and a few more. */
final class Pgbench {
    static final int ACCOUNTS = 1_000_000;

    private static final String SCALE = "--scale=" + ACCOUNTS / 100_000;
    /** Before 1.21, PgBouncer loses prepared statements in transaction mode; before 1.24 it does so by default. */
    private static final Pattern WITHOUT_PREPARED = Pattern.compile("PgBouncer 1\\.(1?\\d|2[0-3])\\..*");

    private Pgbench() {}

    /** @param script the name of a built-in script, or of a resource */
    static void compare(Turns turns, String what, String script, String mode, int clients)
            throws IOException, SQLException, InterruptedException {
        Servers servers = turns.servers();
        load(servers.tools(), servers.url(Target.POSTGRES), false);
        load(servers.tools(), servers.url(Target.DROVER), true);
        List<Target> targets = new ArrayList<>(List.of(Target.values()));
        if (mode.equals("prepared")
                && WITHOUT_PREPARED.matcher(servers.pgbouncerVersion()).matches()) {
            targets.remove(Target.PGBOUNCER);
        }
        // Foreign partitions can have no constraints between them, and TPC-B's transactions fail there over contended
        // rows.
        if (script.equals("orm.sql") || script.equals("tpcb-like")) {
            targets.remove(Target.FDW);
        } else {
            ForeignPartitions.load(servers);
        }
        String title = what + ", " + mode + ", " + clients + (clients == 1 ? " client" : " clients");
        Map<Target, List<Double>> figures = turns.severalMedians(title, targets, turns::timedWarmUps, target -> {
            double before = servers.proxyCpuMicros(target);
            PgbenchRun run = run(servers, servers.url(target), script, mode, clients, "--time=" + turns.seconds());
            double cpuMicros = servers.proxyCpuMicros(target) - before;
            return List.of(run.perSecond(), run.p99Millis(), cpuMicros / (run.perSecond() * turns.seconds()));
        });
        report(turns.report(), title, figures);
    }

    /** @param length pgbench's option that ends the run */
    static PgbenchRun run(Servers servers, DatabaseUrl url, String script, String mode, int clients, String length)
            throws IOException, InterruptedException {
        List<String> arguments = new ArrayList<>(List.of(
                "--protocol=" + mode,
                "--client=" + clients,
                "--jobs=" + Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, clients),
                "--sampling-rate=0.1",
                // postgres_fdw runs at repeatable read, and so fails when two clients meet on a row.
                "--max-tries=" + (url.equals(servers.url(Target.FDW)) ? 10 : 1),
                length));
        boolean builtIn = !script.endsWith(".sql");
        if (builtIn) {
            arguments.add("--builtin=" + script);
        }
        return PgbenchRun.of(servers.tools(), url, builtIn ? "" : SqlFile.read(Pgbench.class, script), arguments);
    }

    private static void report(Report report, String title, Map<Target, List<Double>> figures) {
        Map<Target, Double> rates = Turns.figure(figures, 0);
        Map<Target, Double> p99 = Turns.figure(figures, 1);
        Map<Target, Double> cpu = Turns.figure(figures, 2);
        Double drover = rates.get(Target.DROVER);
        report.table(
                        "Transactions a second",
                        "PostgreSQL",
                        "PgBouncer",
                        "postgres_fdw",
                        "Drover",
                        "Drover / PostgreSQL",
                        "Drover / PgBouncer",
                        "Drover / postgres_fdw")
                .add(
                        title,
                        whole(rates.get(Target.POSTGRES)),
                        whole(rates.get(Target.PGBOUNCER)),
                        whole(rates.get(Target.FDW)),
                        whole(drover),
                        ratio(drover, rates.get(Target.POSTGRES)),
                        ratio(drover, rates.get(Target.PGBOUNCER)),
                        ratio(drover, rates.get(Target.FDW)));
        report.table(
                        "p99 in milliseconds",
                        "PostgreSQL",
                        "PgBouncer",
                        "postgres_fdw",
                        "Drover",
                        "PgBouncer's CPU, µs",
                        "Router's CPU, µs")
                .add(
                        title,
                        tenths(p99.get(Target.POSTGRES)),
                        tenths(p99.get(Target.PGBOUNCER)),
                        tenths(p99.get(Target.FDW)),
                        tenths(p99.get(Target.DROVER)),
                        tenths(cpu.get(Target.PGBOUNCER)),
                        tenths(cpu.get(Target.DROVER)));
    }

    /** Makes and fills the tables, unless they are there. */
    static void load(Tools tools, DatabaseUrl url, boolean distributed) throws IOException, InterruptedException {
        try (AdminSession session = AdminSession.open(url, 0)) {
            if (session.isTrue("to_regclass('public.teams') IS NOT NULL")) {
                return;
            }
        }
        System.err.println("Loading pgbench's tables ...");
        tools.run("pgbench", url, "", List.of("--initialize", "--init-steps=dt", SCALE));
        tools.psql(url, SqlFile.read(Pgbench.class, "tables.sql"));
        if (distributed) {
            tools.psql(url, SqlFile.read(Pgbench.class, "distribute.sql"));
        }
        tools.run("pgbench", url, "", List.of("--initialize", "--init-steps=gvp", "--quiet", SCALE));
        tools.psql(url, SqlFile.read(Pgbench.class, "rows.sql"));
    }
}
