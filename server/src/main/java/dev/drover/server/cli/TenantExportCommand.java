package dev.drover.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

@Command(
        name = "export",
        description = "Write one key's rows, from all tables of its keyspace and of one moment, as a script that psql"
                + " loads into a database with the same schema.",
        footer = {
            "%nExamples:",
            "  drover tenant export --table orders --key 42 --file customer-42.sql",
            "  drover tenant export --table orders --key 42 --with-reference | psql other_database"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class TenantExportCommand implements Callable<Integer> {
    private static final String EXACT_VALUES = """
            SET IntervalStyle = postgres;
            SET extra_float_digits = 3;
            SET xmloption = content;
            SET array_nulls = on;
            """;
    /** After a COPY that fails, psql would run its rows as commands. A script that is cut short never commits. */
    private static final String OPENING = """
            \\set ON_ERROR_STOP on
            SET client_encoding = 'UTF8';
            %sBEGIN;
            SET CONSTRAINTS ALL DEFERRED;
            """.formatted(EXACT_VALUES);

    @Mixin
    KeyOptions tenant;

    @Option(
            names = "--file",
            paramLabel = "FILE",
            description = "A new file, which only you can read. Default: standard output.")
    @Nullable
    Path file;

    @Option(names = "--with-reference", description = "Add all rows of the reference tables.")
    boolean withReference;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws IOException {
        if (file == null && output.json) {
            throw new ParameterException(output.command.commandLine(), "--json needs --file for the script");
        } else if (file != null && Files.exists(file)) {
            throw SqlError.of(SqlState.OBJECT_IN_USE, "file " + file + " exists already");
        } else if (file != null && !Files.isDirectory(file.resolveSibling("."))) {
            throw new NoSuchFileException("the folder of " + file);
        }
        try (AdminSession session = router.connect()) {
            List<KeyTable> tables = KeyTable.of(session, tenant, withReference);
            if (file == null) {
                output.progress(
                        Output.table("Exported", write(session, tables, new FileOutputStream(FileDescriptor.out)))
                                .stripTrailing());
            } else {
                List<Map<String, @Nullable Object>> counts = writeFile(session, tables, file.toAbsolutePath());
                output.result(Map.of("file", file.toString(), "tables", counts), Output.table("Exported", counts));
            }
        }
        return ExitCode.OK;
    }

    private static List<Map<String, @Nullable Object>> writeFile(AdminSession session, List<KeyTable> tables, Path file)
            throws IOException {
        Path unfinished = Files.createTempFile(file.getParent(), ".drover-export-", "");
        try (OutputStream out = Files.newOutputStream(unfinished)) {
            List<Map<String, @Nullable Object>> counts = write(session, tables, out);
            Files.move(unfinished, file);
            return counts;
        } finally {
            Files.deleteIfExists(unfinished);
        }
    }

    private static List<Map<String, @Nullable Object>> write(
            AdminSession session, List<KeyTable> tables, OutputStream destination) throws IOException {
        OutputStream out = new BufferedOutputStream(destination, 1 << 16);
        List<Map<String, @Nullable Object>> counts = new ArrayList<>();
        session.script(EXACT_VALUES + "SET search_path = pg_catalog");
        session.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
        out.write(OPENING.getBytes(UTF_8));
        for (KeyTable table : tables) {
            out.write("\nCOPY %s (%s) FROM stdin;\n"
                    .formatted(table.relation(), table.columns())
                    .getBytes(UTF_8));
            counts.add(table.withCount(copy(session, table, out)));
            out.write("\\.\n".getBytes(UTF_8));
        }
        session.script("COMMIT");
        out.write("\nCOMMIT;\n".getBytes(UTF_8));
        out.flush();
        return counts;
    }

    private static long copy(AdminSession session, KeyTable table, OutputStream out) {
        String sql = "COPY (SELECT " + table.columns() + " FROM " + table.source() + ") TO STDOUT";
        return session.use(connection -> {
            try {
                return connection.unwrap(PGConnection.class).getCopyAPI().copyOut(sql, out);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }
}
