package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "shadow",
        description = "Mirror traffic to a second cluster, and compare its answers.",
        subcommands = {ShadowCommand.Start.class, ShadowCommand.Report.class, ShadowCommand.Stop.class})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShadowCommand {
    private static final Duration ROUTERS_FOLLOW_WITHIN = Duration.ofSeconds(10);
    private static final Duration POLL = Duration.ofMillis(50);

    @Command(
            name = "start",
            description = "Start to mirror. Each client reaches the shadow as its own role.",
            footer = {"%nExample:", "  drover shadow start postgresql://rehearsal:6432/shop --share 0.25"})
    static final class Start extends RouterCommand {
        @Parameters(paramLabel = "SHADOW_URL", description = "A router of the second cluster, or a plain PostgreSQL.")
        DatabaseUrl shadow;

        @Option(names = "--share", paramLabel = "SHARE", description = "Of the reads, from 0 to 1. Default: 0.1.")
        double share = 0.1;

        @Option(names = "--writes", description = "Also commit every transaction that writes in the shadow.")
        boolean writes;

        @Override
        int run(AdminSession session) throws InterruptedException {
            session.execute(
                    "SELECT drover.start_shadow(?, ?, ?)", shadow.address().toString(), share, writes);
            awaitRouters(session, "routers > 0 OR problem IS NOT NULL");
            show(session, output, 0);
            return ExitCode.OK;
        }
    }

    @Command(
            name = "report",
            description = "Show how the shadow's answers and times compare. The exit status is 1 if an answer differed,"
                    + " a write was dropped or the shadow can't be used.",
            footer = {"%nExample:", "  drover shadow report --limit 50"})
    static final class Report extends RouterCommand {
        @Option(names = "--limit", paramLabel = "N", description = "How many statements to list. Default: 20.")
        int limit = 20;

        @Override
        int run(AdminSession session) {
            show(session, output, limit);
            boolean isBad = session.isTrue(
                    "(SELECT different + failed + dropped_writes > 0 OR problem IS NOT NULL FROM drover.shadow)");
            return isBad ? ExitCode.SOFTWARE : ExitCode.OK;
        }
    }

    @Command(
            name = "stop",
            description = "Stop mirroring. The report stays until the next start.",
            footer = {"%nExample:", "  drover shadow stop"})
    static final class Stop extends RouterCommand {
        @Override
        int run(AdminSession session) throws InterruptedException {
            session.execute("SELECT drover.stop_shadow()");
            awaitRouters(session, "routers = 0");
            show(session, output, 0);
            return ExitCode.OK;
        }
    }

    private static void awaitRouters(AdminSession session, String condition) throws InterruptedException {
        long deadline = System.nanoTime() + ROUTERS_FOLLOW_WITHIN.toNanos();
        while (session.isTrue("NOT (SELECT " + condition + " FROM drover.shadow)") && System.nanoTime() < deadline) {
            Thread.sleep(POLL);
        }
    }

    private static void show(AdminSession session, Output output, int limit) {
        List<Map<String, @Nullable Object>> run = Rows.read(session, """
                SELECT url, CASE WHEN stopped_at IS NULL THEN 'on' ELSE 'stopped' END AS state, share, writes, routers,
                       statements, different, failed, dropped_reads, dropped_writes, problem
                FROM drover.shadow""");
        List<Map<String, @Nullable Object>> statements = Rows.read(session, """
                SELECT calls, different, failed, round(real_mean_ms::numeric, 2) AS real_mean_ms,
                       round(shadow_mean_ms::numeric, 2) AS shadow_mean_ms, difference, role, query
                FROM drover.shadow_statements
                ORDER BY different + failed DESC, calls * (shadow_mean_ms - real_mean_ms) DESC LIMIT ?""", limit);
        output.result(
                Map.of("shadow", run, "statements", statements),
                Output.table("Shadow", run)
                        + (limit == 0 ? "" : "\n" + Output.table("Statements, the worst first", statements)));
    }
}
