package dev.drover.benchmarks;

import dev.drover.server.postgres.PostgresServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** How long a built checkout's commands take to answer. */
final class StartupTrials {
    private StartupTrials() {}

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        Path folder = Files.createTempDirectory("drover-benchmark-");
        String programs = "--pg-bin=" + turns.servers().tools().postgres().folder();
        Path cache = folder.resolve("cache");
        AtomicInteger clusters = new AtomicInteger();
        try {
            report(turns, "`--help`", unused -> millisUntil(turns, cache, "Exit status", "--help"));
            report(turns, "`serve`, the first after a build", unused -> {
                PostgresServer.deleteTree(cache);
                return millisUntil(turns, cache, "ready: ", "serve", "--port=0");
            });
            report(turns, "`serve`", unused -> millisUntil(turns, cache, "ready: ", "serve", "--port=0"));
            report(turns, "`dev`, three new shards, the first after a build", unused -> {
                PostgresServer.deleteTree(cache);
                String dir = "--dir=" + folder.resolve("c" + clusters.incrementAndGet());
                return millisUntil(turns, cache, "ready: ", "dev", "--port=0", programs, dir);
            });
            report(
                    turns,
                    "`dev`, again",
                    unused -> millisUntil(
                            turns, cache, "ready: ", "dev", "--port=0", programs, "--dir=" + folder.resolve("c1")));
        } finally {
            PostgresServer.deleteTree(folder);
        }
    }

    private static void report(Turns turns, String title, Turns.Measurement<Target> measurement)
            throws IOException, SQLException, InterruptedException {
        Double millis = turns.medians(title, List.of(Target.DROVER), unused -> 0, measurement)
                .get(Target.DROVER);
        turns.report().table("Until it is ready", "Milliseconds").add(title, Table.whole(millis));
    }

    private static double millisUntil(Turns turns, Path cache, String line, String... arguments)
            throws IOException, SQLException, InterruptedException {
        ProcessBuilder command =
                Service.drover(turns.servers().home(), arguments).redirectError(Redirect.DISCARD);
        command.environment().put("XDG_CACHE_HOME", cache.toString());
        long start = System.nanoTime();
        Process process = command.start();
        try (BufferedReader output = process.inputReader()) {
            if (output.lines().noneMatch(printed -> printed.startsWith(line))) {
                throw new IOException("drover " + arguments[0] + " failed");
            }
            return (System.nanoTime() - start) / 1e6;
        } finally {
            process.destroy();
            process.waitFor();
        }
    }
}
