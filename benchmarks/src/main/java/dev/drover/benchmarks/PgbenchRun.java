package dev.drover.benchmarks;

import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What one run of pgbench showed. */
record PgbenchRun(double perSecond, double p99Millis) {
    private static final Pattern RATE = Pattern.compile("(?m)^tps = ([\\d.]+)");

    /** @param script the text of a script, or nothing if the arguments name a built-in one */
    static PgbenchRun of(Tools tools, DatabaseUrl url, String script, List<String> arguments)
            throws IOException, InterruptedException {
        Path logs = Files.createTempDirectory("drover-benchmark-");
        try {
            List<String> all = new ArrayList<>(List.of("--no-vacuum", "--log", "--log-prefix=" + logs.resolve("log")));
            all.addAll(arguments);
            if (!script.isEmpty()) {
                all.add("--file=-");
            }
            String output = tools.run("pgbench", url, script, all);
            Matcher rate = RATE.matcher(output);
            if (!rate.find() || !output.contains("number of failed transactions: 0 ")) {
                throw new IOException("pgbench finished no transaction, or some failed:\n" + output);
            }
            return new PgbenchRun(Double.parseDouble(rate.group(1)), p99Millis(logs));
        } finally {
            PostgresServer.deleteTree(logs);
        }
    }

    /** A line's third field is the transaction's microseconds, from when it was due. */
    private static double p99Millis(Path logs) throws IOException {
        List<Long> micros = new ArrayList<>();
        try (Stream<Path> files = Files.list(logs)) {
            for (Path log : files.toList()) {
                Files.readAllLines(log).forEach(line -> micros.add(Long.parseLong(line.split(" ", 4)[2])));
            }
        }
        Collections.sort(micros);
        return micros.isEmpty() ? Double.NaN : micros.get(micros.size() * 99 / 100) / 1000.0;
    }
}
