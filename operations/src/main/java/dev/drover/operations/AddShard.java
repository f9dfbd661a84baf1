package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.ShardContents;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** The job behind {@code drover.add_shard}: checks a database, gives it what every shard has, and enrols it. */
final class AddShard implements ShardContents, AutoCloseable {
    private static final String OUTLINE = SqlFile.read(AddShard.class, "schema-outline.sql");
    /** With these, a value's text loses nothing between two servers, and a policy can't hide a row unnoticed. */
    private static final String EXACT_TEXT = "SET IntervalStyle = postgres; SET extra_float_digits = 3;"
            + " SET lc_monetary = 'C'; SET xmloption = content; SET array_nulls = on; SET row_security = off";

    private final DatabaseUrl homeUrl;
    private final DatabaseUrl shardUrl;
    private final String name;
    private final boolean resumed;
    private final IntFunction<Optional<Path>> dumpPrograms;
    private final Consumer<String> progress;
    private final AdminSession home;

    AddShard(DatabaseUrl homeUrl, IntFunction<Optional<Path>> dumpPrograms, Job job, Consumer<String> progress) {
        this.homeUrl = homeUrl;
        this.shardUrl = homeUrl.at(DatabaseUrl.parse(job.argument("url")).address());
        this.name = job.argument("name");
        this.resumed = job.step() != null;
        this.dumpPrograms = dumpPrograms;
        this.progress = progress;
        this.home = AdminSession.open(homeUrl, 0);
    }

    void run() {
        try (AdminSession shard = logInToShard()) {
            if (resumed && finishedEarlier(shard)) {
                return;
            }
            if (home.isTrue("EXISTS (SELECT FROM drover.shard WHERE name = ?)", name)) {
                throw SqlError.of(SqlState.DUPLICATE_OBJECT, "shard \"" + name + "\" already exists");
            }
            ServerCheck.require(shardUrl.toString(), findings(shard));
            // Steps are recorded from here on, so a job that has one knows that a schema drover there is its own.
            if (!shard.isTrue("to_regnamespace('drover') IS NOT NULL")) {
                progress.accept("Installing schema drover");
            }
        }
        Installer.addShard(homeUrl, name, shardUrl.address(), this);
    }

    @Override
    public void copySchema() {
        try (AdminSession shard = logInToShard()) {
            List<String> wanted = home.column(OUTLINE, true);
            List<String> present = shard.column(OUTLINE, true);
            boolean unused = shard.column(OUTLINE, false).isEmpty();
            if (!unused) {
                Installer.requireSameSchema(name, wanted, present);
            }
            boolean restore = unused && !present.containsAll(wanted);
            progress.accept(restore ? "Copying roles and schema" : "Copying roles");
            String schema = restore ? dumpSchema() : "";
            shard.script("BEGIN");
            shard.execute(
                    "SELECT set_config('drover.home_roles', ?, true)",
                    home.value(SqlFile.read(AddShard.class, "describe-roles.sql")));
            shard.script(SqlFile.read(AddShard.class, "copy-roles.sql"));
            shard.wholeScript(schema);
            shard.script("COMMIT");
        }
    }

    @Override
    public void copyRows(List<String> referenceTables, AdminSession shard) {
        if (referenceTables.isEmpty()) {
            return;
        }
        progress.accept("Copying reference tables");
        home.script(EXACT_TEXT + "; SET lock_timeout = '10s'; BEGIN; LOCK " + String.join(", ", referenceTables)
                + " IN SHARE MODE");
        // The rows meet their foreign keys as a whole, but not table by table.
        shard.script(EXACT_TEXT + "; SET LOCAL session_replication_role = replica");
        for (String table : referenceTables) {
            List<String> resume = shard.column("SELECT drover.suspend_behavior(?::regclass)", table);
            home.copyTo(shard, "COPY " + table + " TO STDOUT", "COPY " + table + " FROM STDIN");
            resume.forEach(shard::script);
            shard.script("ANALYZE " + table);
        }
    }

    /** Lets writers at the reference tables again. */
    @Override
    public void close() {
        home.close();
    }

    private AdminSession logInToShard() {
        try {
            return AdminSession.open(shardUrl, 0);
        } catch (SqlError e) {
            throw e.with(SqlError.MESSAGE, "could not log in to " + shardUrl + ": " + e.getMessage())
                    .with(
                            SqlError.HINT,
                            "Routers log in to every shard as role " + Quote.identifier(homeUrl.role())
                                    + ", with the password that they use for the home shard. The database and that role"
                                    + " must exist there.");
        }
    }

    /** If an earlier runner stopped halfway instead, this takes away what it left. */
    private boolean finishedEarlier(AdminSession shard) {
        home.script("BEGIN; LOCK drover.schema_lock IN EXCLUSIVE MODE");
        boolean finished = home.isTrue("EXISTS (SELECT FROM drover.shard WHERE name = ?)", name);
        if (finished) {
            home.execute("SELECT drover.publish()");
        } else if (shard.isTrue("to_regclass('drover.this_shard') IS NOT NULL")
                && shard.isTrue("(SELECT name = ? FROM drover.this_shard)", name)) {
            Installer.removeFrom(shard);
        }
        home.script("COMMIT");
        return finished;
    }

    private List<Finding> findings(AdminSession shard) {
        List<Finding> findings = new ArrayList<>(ServerCheck.of(shard));
        if (!ServerCheck.supports(ServerCheck.major(shard))) {
            return findings;
        }
        String query = SqlFile.read(AddShard.class, "collation.sql");
        String wanted = home.value(query);
        String present = shard.value(query);
        if (!present.equals(wanted)) {
            findings.add(new Finding(
                    true,
                    "The database sorts text by " + present + ", unlike the home shard. Use a new one:",
                    "CREATE DATABASE name OWNER " + Quote.identifier(homeUrl.role())
                            + " TEMPLATE template0 ENCODING 'UTF8' " + wanted + ";",
                    false));
        }
        if (home.isTrue("EXISTS (SELECT FROM drover.tables WHERE kind = 'reference')")
                && !shard.isTrue("has_parameter_privilege('session_replication_role', 'SET')")) {
            findings.add(new Finding(
                    true,
                    "The reference tables can't be copied without firing their foreign keys.",
                    "GRANT SET ON PARAMETER session_replication_role TO " + Quote.identifier(homeUrl.role()) + ";",
                    false));
        }
        return findings;
    }

    private String dumpSchema() {
        int major = ServerCheck.major(home);
        Path programs = dumpPrograms
                .apply(major)
                .orElseThrow(() -> SqlError.of(
                                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                "copying the schema needs pg_dump and pg_restore " + major + " or later")
                        .with(
                                SqlError.HINT,
                                "Install them on the routers' hosts, or give the new database the home shard's"
                                        + " roles and schema yourself."));
        try {
            return new SchemaDump(programs, homeUrl).script();
        } catch (IOException e) {
            throw SqlError.of(SqlState.INTERNAL_ERROR, "could not run pg_dump: " + e.getMessage());
        }
    }
}
