package dev.drover.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.benchmarks.Report.Unit;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Workloads that pgbench drives, on its tables at scale 10 and two more. */
final class Pgbench {
    static final int ACCOUNTS = 1_000_000;

    private static final String SCALE = "--scale=" + ACCOUNTS / 100_000;
    private static final Pattern RATE = Pattern.compile("(?m)^tps = ([\\d.]+)");
    /** Before 1.21, PgBouncer loses prepared statements in transaction mode; before 1.24 it does so by default. */
    private static final Pattern WITHOUT_PREPARED = Pattern.compile("PgBouncer 1\\.(1?\\d|2[0-3])\\..*");

    private Pgbench() {}

    /** @param script the name of a built-in script, or of a resource */
    static void compare(Turns turns, String what, String script, String mode, int clients)
            throws IOException, SQLException, InterruptedException {
        Servers servers = turns.servers();
        load(servers, Target.POSTGRES);
        load(servers, Target.DROVER);
        boolean unable = mode.equals("prepared")
                && WITHOUT_PREPARED.matcher(servers.pgbouncerVersion()).matches();
        boolean builtIn = !script.endsWith(".sql");
        String[] arguments = {
            "--no-vacuum",
            builtIn ? "--builtin=" + script : "--file=-",
            "--protocol=" + mode,
            "--client=" + clients,
            "--jobs=" + Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, clients),
            "--time=" + turns.seconds()
        };
        String input = builtIn ? "" : SqlFile.read(Pgbench.class, script);
        String title = what + ", " + mode + ", " + clients + (clients == 1 ? " client" : " clients");
        Map<Target, Double> rates = turns.medians(
                title,
                unable ? List.of(Target.POSTGRES, Target.DROVER) : List.of(Target.values()),
                target -> rate(target, run(servers, target, "pgbench", input, arguments)));
        turns.report().compare(title, Unit.PER_SECOND, rates, "can't prepare");
    }

    /** Makes and fills the tables, unless they are there. */
    static void load(Servers servers, Target target) throws IOException, InterruptedException {
        try (AdminSession session = AdminSession.open(servers.url(target), 0)) {
            if (session.isTrue("to_regclass('public.teams') IS NOT NULL")) {
                return;
            }
        }
        System.err.println("Loading pgbench's tables into " + target + " ...");
        run(servers, target, "pgbench", "", "--initialize", "--init-steps=dt", SCALE);
        psql(servers, target, "tables.sql");
        if (target == Target.DROVER) {
            psql(servers, target, "distribute.sql");
        }
        run(servers, target, "pgbench", "", "--initialize", "--init-steps=gvp", "--quiet", SCALE);
        psql(servers, target, "rows.sql");
    }

    private static void psql(Servers servers, Target target, String file) throws IOException, InterruptedException {
        run(servers, target, "psql", SqlFile.read(Pgbench.class, file), "--no-psqlrc", "--set=ON_ERROR_STOP=1");
    }

    private static double rate(Target target, String output) throws IOException {
        Matcher rate = RATE.matcher(output);
        if (!rate.find() || !output.contains("number of failed transactions: 0 ")) {
            throw new IOException("pgbench finished no transaction on " + target + ", or some failed:\n" + output);
        }
        return Double.parseDouble(rate.group(1));
    }

    private static String run(Servers servers, Target target, String program, String input, String... arguments)
            throws IOException, InterruptedException {
        Process process = servers.tools()
                .client(program, servers.url(target), List.of(arguments))
                .redirectErrorStream(true)
                .start();
        try (OutputStream in = process.getOutputStream()) {
            in.write(input.getBytes(UTF_8));
        }
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.waitFor() != 0) {
            throw new IOException(program + " failed on " + target + ":\n" + output);
        }
        return output;
    }
}
