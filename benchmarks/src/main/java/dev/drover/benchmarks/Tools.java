package dev.drover.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.postgres.PostgresBinaries;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The installed programs that the benchmark runs. */
record Tools(PostgresBinaries postgres, Path pgbouncer) {
    /** Fails with all that is missing. */
    static Tools find(@Nullable Path pgBin) throws IOException {
        Optional<PostgresBinaries> postgres = (pgBin == null
                        ? PostgresBinaries.installed()
                        : List.of(PostgresBinaries.at(pgBin)))
                .stream()
                        .filter(found -> Files.isExecutable(found.program("pgbench"))
                                && Files.isExecutable(found.program("psql")))
                        .findFirst();
        Optional<Path> pgbouncer = Pattern.compile(File.pathSeparator)
                .splitAsStream(System.getenv("PATH") + File.pathSeparator + "/usr/sbin")
                .map(folder -> Path.of(folder, "pgbouncer"))
                .filter(Files::isExecutable)
                .findFirst();
        List<String> missing = new ArrayList<>();
        if (postgres.isEmpty()) {
            missing.add("PostgreSQL with pgbench and psql (Debian: apt-get install postgresql; or give --pg-bin)");
        }
        if (pgbouncer.isEmpty()) {
            missing.add("PgBouncer (Debian: apt-get install pgbouncer)");
        }
        if (!missing.isEmpty()) {
            throw new IOException("the benchmark needs " + String.join(" and ", missing));
        }
        return new Tools(postgres.orElseThrow(), pgbouncer.orElseThrow());
    }

    void psql(DatabaseUrl url, String script) throws IOException, InterruptedException {
        run("psql", url, script, List.of("--no-psqlrc", "--set=ON_ERROR_STOP=1"));
    }

    /** Runs a client to its end, and returns what it printed. */
    String run(String program, DatabaseUrl url, String input, List<String> arguments)
            throws IOException, InterruptedException {
        Process process =
                client(program, url, arguments).redirectErrorStream(true).start();
        process.outputWriter(UTF_8).append(input).close();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.waitFor() != 0) {
            throw new IOException(program + " failed on " + url.address() + ":\n" + output);
        }
        return output;
    }

    /** One of PostgreSQL's clients. The login goes through its environment, where no process list shows it. */
    ProcessBuilder client(String program, DatabaseUrl url, List<String> arguments) {
        ProcessBuilder builder = new ProcessBuilder(postgres.program(program).toString());
        builder.command().addAll(arguments);
        builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
        builder.environment()
                .putAll(Map.of(
                        "PGHOST", url.address().host(),
                        "PGPORT", Integer.toString(url.address().port()),
                        "PGDATABASE", url.address().database(),
                        "PGUSER", url.role(),
                        "PGPASSWORD", Objects.requireNonNull(url.password()),
                        "PGSSLMODE", "disable"));
        return builder;
    }
}
