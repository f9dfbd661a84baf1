package dev.drover.operations.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.operations.DumpPrograms;
import dev.drover.operations.Finding;
import dev.drover.operations.ServerCheck;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.catalog.Reinstaller;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import tools.jackson.databind.node.ObjectNode;

/** Makes an empty database what one shard was in a backup. Until it is settled, no router takes it for a home shard. */
final class Loader {
    /** A move's triggers call functions that no dump has. A materialized view may need the rows of every shard. */
    private static final String NOT_RESTORED =
            "SCHEMA - drover_index |ACL - SCHEMA drover_index |TRIGGER .* zzz_drover_room |MATERIALIZED VIEW DATA ";

    private static final String IN_USE = """
            to_regnamespace('drover') IS NOT NULL OR EXISTS (
                SELECT FROM pg_class c WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'S', 'f') AND relpersistence <> 't'
                AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e')))""";
    private static final String LOANS = """
            SELECT format('CREATE ON SCHEMA %%I %%s %%I', schema, ?::text, role)
            FROM json_to_recordset(%s -> 'owners') o (schema name, role name) JOIN pg_namespace n ON nspname = schema
            WHERE NOT has_schema_privilege(role, n.oid, 'CREATE') AND NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)""".formatted(Images.STAGED);

    private final Archive archive;
    private final Manifest.Shard shard;
    private final DatabaseUrl target;
    private final DumpPrograms programs;
    private final ObjectNode state;

    Loader(Archive archive, Manifest.Shard shard, DatabaseUrl target, DumpPrograms programs) throws IOException {
        this.archive = archive;
        this.shard = shard;
        this.target = target;
        this.programs = programs;
        state = (ObjectNode) JsonSource.MAPPER.readTree(archive.state(shard));
    }

    static String collation(AdminSession database) {
        return database.value(SqlFile.read(ServerCheck.class, "collation.sql"));
    }

    /** The materialized views that had rows, oldest first. */
    List<String> filledViews() {
        return state.get("filledViews")
                .valueStream()
                .map(view -> view.asString())
                .toList();
    }

    /** In place of the backup's. */
    void useRoles(String roles) {
        state.set("roles", JsonSource.MAPPER.readTree(roles));
    }

    /** Changes nothing. */
    void requireFitTarget() {
        try (AdminSession database = AdminSession.open(target, 0)) {
            if (database.isTrue(IN_USE)) {
                throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, target + " isn't empty")
                        .with(
                                SqlError.HINT,
                                "A restore overwrites nothing. Create a new database for shard " + shard.name() + ".");
            }
            List<Finding> findings = new ArrayList<>(ServerCheck.of(database));
            if (ServerCheck.major(database) < shard.serverVersion()) {
                findings.add(new Finding(
                        true,
                        "It is older than shard " + shard.name() + " was.",
                        "Use PostgreSQL " + shard.serverVersion() + " or later.",
                        false));
            } else if (!collation(database).equals(shard.collation())) {
                findings.add(new Finding(
                        true,
                        "The database sorts text by " + collation(database) + ", unlike the backup. Use a new one:",
                        "CREATE DATABASE name OWNER " + Quote.identifier(target.role())
                                + " TEMPLATE template0 ENCODING 'UTF8' " + shard.collation() + ";",
                        false));
            }
            ServerCheck.require(target.toString(), findings);
        }
    }

    /** {@code adapt} runs in the transaction that gives the database the rows of schema drover. */
    void load(Consumer<AdminSession> adapt) throws IOException {
        try (AdminSession database = AdminSession.open(target, 0)) {
            database.script("SET idle_session_timeout = 0");
            Images.stage(database, state.toString());
            database.script("BEGIN");
            Reinstaller.createSchema(database, target.address(), shard.id(), shard.name());
            Images.restoreRoles(database);
            database.script("COMMIT");

            Pattern leftOut = DumpPrograms.leftOut(database, NOT_RESTORED);
            Map<Boolean, List<String>> entries = pgRestore(List.of("--list"), false)
                    .lines()
                    .filter(leftOut.asPredicate().negate())
                    .collect(Collectors.partitioningBy(DumpPrograms.SCHEMA.asPredicate()));
            List<String> objects = entries.getOrDefault(false, List.of());
            restore(database, entries.getOrDefault(true, List.of()));
            List<String> loans = database.column(LOANS, "FROM");
            database.column(LOANS, "TO").forEach(loan -> database.script("GRANT " + loan));
            restore(database, objects, "--section=pre-data", "--section=data");
            state.get("copies")
                    .forEach(copy -> database.script(
                            "DELETE FROM ONLY " + copy.get("table").asString() + " WHERE "
                                    + copy.get("condition").asString()));
            // The triggers need the guards' functions. Rows that name an index come right only the second time.
            importImage(database, adapt);
            restore(database, objects, "--section=post-data");
            importImage(database, adapt);
            database.column(
                            "SELECT format('ALTER FUNCTION drover_index.open_%s OWNER TO CURRENT_USER', id) FROM drover.global_index")
                    .forEach(database::script);
            loans.forEach(loan -> database.script("REVOKE " + loan));
            database.column("SELECT relation FROM drover.outline WHERE relkind = 'r'")
                    .forEach(table -> database.script("ANALYZE " + table));
        }
    }

    private void importImage(AdminSession database, Consumer<AdminSession> adapt) {
        database.script("BEGIN; SELECT drover.import_image(" + Images.STAGED + " -> 'image')");
        if (shard.id() == 0) {
            database.script("UPDATE drover.cluster SET format = 0");
        }
        adapt.accept(database);
        database.script("COMMIT");
    }

    private void restore(AdminSession database, List<String> entries, String... sections) throws IOException {
        if (entries.isEmpty()) {
            return;
        }
        Path list = Files.write(Files.createTempFile("drover-list-", null), entries);
        try {
            List<String> arguments = new ArrayList<>(List.of(sections));
            arguments.addAll(List.of("--no-password", "--no-tablespaces", "--use-list=" + list, "--dbname="));
            pgRestore(arguments, ServerCheck.major(database) < 17 && Backup.version(programs, target) >= 17);
        } finally {
            Files.delete(list);
        }
    }

    /** Returns its output. From 17 on it sets transaction_timeout, at which an older server gives the one harmless error. */
    private String pgRestore(List<String> arguments, boolean serverIsOlder) throws IOException {
        List<String> all = new ArrayList<>(arguments);
        if (!serverIsOlder) {
            all.add("--exit-on-error");
        }
        try (Child reader = archive.read(shard.dump());
                Child restore = Child.start(
                        "pg_restore of shard " + shard.name(), programs.command("pg_restore", target, all))) {
            restore.feedInBackground(reader.output());
            String output = new String(restore.output().readAllBytes(), UTF_8);
            if (restore.awaitStatus() != 0
                    && !(serverIsOlder
                            && restore.messages().matches("(?s).*transaction_timeout.*errors ignored on restore: 1"))) {
                throw restore.failure();
            }
            return output;
        }
    }
}
