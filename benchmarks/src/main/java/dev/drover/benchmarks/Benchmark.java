package dev.drover.benchmarks;

import dev.drover.planner.SqlError;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "scripts/benchmark",
        description = "Measure Drover on two shards beside one plain PostgreSQL and its peers, and print Markdown.")
public final class Benchmark implements Callable<Integer> {
    @Parameters(paramLabel = "WORKLOAD", description = "Any of: ${COMPLETION-CANDIDATES}. Default: all.")
    List<Workload> workloads = List.of(Workload.values());

    @Option(names = "--seconds", paramLabel = "N", description = "The length of one pgbench run. Default: 5.")
    int seconds = 5;

    @Option(names = "--rounds", paramLabel = "N", description = "Runs on each server, after a warm-up. Default: 3.")
    int rounds = 3;

    @Option(names = "--page", paramLabel = "FILE", description = "Also put the figures into the tables of this page.")
    @Nullable
    Path page;

    @Option(names = "--keep", description = "Then leave the servers up until Ctrl-C, and print their URLs.")
    boolean keep;

    @Option(
            names = "--pg-bin",
            paramLabel = "DIR",
            defaultValue = "${env:DROVER_PG_BIN}",
            description = "PostgreSQL's programs. Default: DROVER_PG_BIN, else the newest installed.")
    @Nullable
    Path pgBin;

    @Option(names = "--help", usageHelp = true, description = "Show this help.")
    boolean help;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Benchmark())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    System.err.println("error: " + failure.getMessage());
                    return ExitCode.SOFTWARE;
                })
                .execute(arguments));
    }

    @Override
    public Integer call() throws IOException, SQLException, InterruptedException {
        if (seconds < 1 || rounds < 1) {
            System.err.println("error: --seconds and --rounds must be 1 or more");
            return ExitCode.USAGE;
        }
        Servers servers = new Servers(Tools.find(pgBin));
        Runtime.getRuntime().addShutdownHook(new Thread(servers::close));
        servers.start();
        Report report = new Report();
        Turns turns = new Turns(servers, report, seconds, rounds);
        int status = ExitCode.OK;
        for (Workload workload : workloads) {
            try {
                workload.run(turns);
                if (page != null) {
                    Files.writeString(page, report.into(Files.readString(page)));
                }
            } catch (IOException | SQLException | SqlError e) {
                System.err.println("error: " + workload + " failed: " + e.getMessage());
                status = ExitCode.SOFTWARE;
            }
        }
        System.out.printf(
                "%s, %d cores. Medians of %d rounds; a pgbench run takes %d s.%n%n%s",
                servers.versions(), Runtime.getRuntime().availableProcessors(), rounds, seconds, report);
        if (keep) {
            System.out.println(servers.whereabouts() + "Ctrl-C stops them.");
            new CountDownLatch(1).await();
        }
        return status;
    }
}
