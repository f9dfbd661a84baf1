package dev.drover.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The home shard's schema as SQL, from pg_dump, less what Drover itself put there. */
public final class SchemaDump {

    private static final Pattern PSQL_RESTRICTION = Pattern.compile("(?m)^\\\\restrict (\\w+)$");

    private final DumpPrograms programs;
    private final DatabaseUrl home;
    private final Pattern leftOut;

    private SchemaDump(DumpPrograms programs, DatabaseUrl home, Pattern leftOut) {
        this.programs = programs;
        this.home = home;
        this.leftOut = leftOut;
    }

    public static String of(DatabaseUrl home, IntFunction<Optional<Path>> dumpPrograms) {
        int major;
        Pattern leftOut;
        try (AdminSession session = AdminSession.open(home, 0)) {
            major = ServerCheck.major(session);
            leftOut = DumpPrograms.leftOut(
                    session, "(?:TRIGGER|POLICY) .* (?:zzz_)?[Dd]rover_\\w+ |INDEX .* drover_identity_\\d+ ");
        }
        DumpPrograms programs = DumpPrograms.find(
                dumpPrograms,
                major,
                "copying the schema",
                "Install them on the routers' hosts, or give the new database the home shard's roles and schema yourself.");
        try {
            return new SchemaDump(programs, home, leftOut).script();
        } catch (IOException e) {
            throw SqlError.of(SqlState.INTERNAL_ERROR, "could not run pg_dump: " + e.getMessage());
        }
    }

    private String script() throws IOException {
        Path archive = Files.createTempFile("drover-schema-", null);
        try {
            run(
                    "pg_dump",
                    "--no-password",
                    "--schema-only",
                    "--exclude-schema=drover",
                    "--exclude-schema=drover_index",
                    "--no-publications",
                    "--no-subscriptions",
                    "--no-tablespaces",
                    "--encoding=UTF8",
                    "--lock-wait-timeout=60s",
                    "--format=custom",
                    "--file=" + archive);
            Map<Boolean, List<String>> entries = run("pg_restore", "--list", archive.toString())
                    .lines()
                    .filter(leftOut.asPredicate().negate())
                    .collect(Collectors.partitioningBy(DumpPrograms.SCHEMA.asPredicate()));
            return restore(archive, entries.getOrDefault(true, List.of()))
                    + restore(archive, entries.getOrDefault(false, List.of()));
        } finally {
            Files.delete(archive);
        }
    }

    private String restore(Path archive, List<String> entries) throws IOException {
        Path list = Files.write(Files.createTempFile("drover-list-", null), entries);
        try {
            String sql = run("pg_restore", "--no-tablespaces", "--file=-", "--use-list=" + list, archive.toString());
            Matcher restriction = PSQL_RESTRICTION.matcher(sql);
            if (restriction.find()) {
                sql = sql.replace(restriction.group(), "").replace("\\unrestrict " + restriction.group(1), "");
            }
            // Servers before 17 don't know this setting.
            return sql.replaceFirst("(?m)^SET transaction_timeout = 0;$", "");
        } finally {
            Files.delete(list);
        }
    }

    private String run(String program, String... arguments) throws IOException {
        Path errors = Files.createTempFile("drover-errors-", null);
        try {
            Process process = programs.command(program, home, List.of(arguments))
                    .redirectError(errors.toFile())
                    .start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            if (process.onExit().join().exitValue() != 0) {
                throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "could not read the home shard's schema")
                        .with(SqlError.DETAIL, new String(Files.readAllBytes(errors), UTF_8).strip())
                        .with(
                                SqlError.HINT,
                                "Role " + home.role() + " must be a member of every role that owns a table.");
            }
            return output;
        } finally {
            Files.delete(errors);
        }
    }
}
