package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.NewShard;
import dev.drover.router.catalog.Publisher;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.resource.SqlFile;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The job behind {@code drover.add_shard}. It fills the new database in one transaction while the cluster runs, and
 * starts over if DDL has run meanwhile. Only its last steps keep DDL and writers of reference tables waiting.
 */
final class AddShard {
    private static final String OUTLINE = SqlFile.read(AddShard.class, "schema-outline.sql");
    private static final String SCHEMA_CHANGES = "SELECT coalesce(pg_sequence_last_value('drover.schema_changes'), 0)";
    /** After these, DDL waits for the whole copy, or constant DDL could put it off for ever. */
    private static final int TRIES_BESIDE_DDL = 3;

    private final DatabaseUrl homeUrl;
    private final DatabaseUrl shardUrl;
    private final Job job;
    private final String name;
    private final Supplier<String> schemaScript;
    private final Consumer<String> progress;

    /** @param schemaScript gives the home shard's schema as SQL */
    AddShard(
            DatabaseUrl homeUrl,
            ShardAddress address,
            Job job,
            Supplier<String> schemaScript,
            Consumer<String> progress) {
        this.homeUrl = homeUrl;
        this.shardUrl = homeUrl.at(address);
        this.job = job;
        this.name = job.argument("name");
        this.schemaScript = schemaScript;
        this.progress = progress;
    }

    void run() {
        try (AdminSession control = AdminSession.open(homeUrl, 0);
                Publisher publisher = new Publisher(homeUrl)) {
            try {
                if (job.step() != null && finishedEarlier(control)) {
                    publisher.epochs().publish();
                    return;
                }
                check(control);
                int tries = 0;
                while (!tryToAdd(control, publisher, tries++ < TRIES_BESIDE_DDL)) {
                    progress.accept("Starting over, as the schema has changed");
                }
            } finally {
                control.script("ROLLBACK");
                if (job.isStillClaimed(control)) {
                    ReferenceCopy.stopLog(control);
                }
            }
        }
    }

    /** Returns false if DDL has overtaken it. */
    private boolean tryToAdd(AdminSession control, Publisher publisher, boolean besideDdl) {
        try (AdminSession home = AdminSession.open(homeUrl, 0);
                AdminSession rows = AdminSession.open(homeUrl, 0);
                AdminSession shard = logInToShard()) {
            Gently.beginWithoutDdl(home);
            long changes = home.number(SCHEMA_CHANGES);
            home.script(besideDdl ? "COMMIT" : "SET LOCAL idle_in_transaction_session_timeout = 0");
            Supplier<Boolean> overtaken = () -> besideDdl && control.number(SCHEMA_CHANGES) != changes;
            List<String> outline = home.column(OUTLINE, true);
            NewShard added = new NewShard(home, shard, name, shardUrl.address());
            ReferenceCopy references = new ReferenceCopy(rows, shard, job);
            try {
                fill(home, shard, added, outline);
                if (job.isSet("dry_run")) {
                    return true;
                }
                if (!references.isEmpty()) {
                    progress.accept("Copying reference tables");
                    references.start();
                    references.catchUp();
                }
            } catch (SqlError e) {
                if (overtaken.get()) {
                    return false;
                }
                throw e;
            }
            if (besideDdl) {
                Gently.beginWithoutDdl(home);
            }
            if (overtaken.get()) {
                return false;
            }
            // DDL from a direct client isn't counted.
            if (!home.column(OUTLINE, true).equals(outline)) {
                if (besideDdl) {
                    return false;
                }
                added.requireSameSchema(home.column(OUTLINE, true), outline);
            }
            join(control, home, shard, added, references, publisher);
            return true;
        }
    }

    private void fill(AdminSession home, AdminSession shard, NewShard added, List<String> outline) {
        shard.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL synchronous_commit = on");
        added.install();
        List<String> present = shard.column(OUTLINE, true);
        boolean unused = shard.column(OUTLINE, false).isEmpty();
        if (!unused) {
            added.requireSameSchema(outline, present);
        }
        // Steps are recorded from here on, so a job that has one knows that a schema drover there is its own.
        boolean restore = unused && !present.containsAll(outline);
        progress.accept(restore ? "Copying roles and schema" : "Copying roles");
        shard.execute(
                "SELECT set_config('drover.home_roles', ?, true)",
                home.value(SqlFile.read(AddShard.class, "describe-roles.sql")));
        shard.script(SqlFile.read(AddShard.class, "copy-roles.sql"));
        home.column("""
                SELECT format('GRANT EXECUTE ON FUNCTION drover.trusted TO %s', coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
                FROM pg_proc, aclexplode(proacl) WHERE oid = 'drover.trusted'::regproc AND grantee <> proowner""").forEach(shard::script);
        if (restore) {
            shard.wholeScript(schemaScript.get());
            shard.script("SET search_path = pg_catalog, pg_temp; RESET check_function_bodies");
        }
        added.requireEmptyTables();
        shard.execute("SELECT drover.keep_indexes(?::json)", home.value("SELECT drover.describe_global_indexes()"));
        added.guardTables();
    }

    /** The epoch is published before writers go on, so that their routers carry the changes to the new shard too. */
    private void join(
            AdminSession control,
            AdminSession home,
            AdminSession shard,
            NewShard added,
            ReferenceCopy references,
            Publisher publisher) {
        try (Sessions sessions = new Sessions(Member.all(homeUrl, home))) {
            job.requireClaim(home);
            added.enrol();
            if (!references.isEmpty()) {
                control.execute(
                        "INSERT INTO drover.announcement VALUES (drover.publish(), ?::xid8, ARRAY[?::oid])",
                        home.value("SELECT pg_current_xact_id()"),
                        ClusterState.SET_OF_SHARDS);
                publisher.epochs().publish();
                references.catchUp();
                references.finish();
            }
            if (home.isTrue("EXISTS (SELECT FROM drover.divided_sequence)")) {
                SequenceRanges.complete(home, (id, orders) -> {
                    if (sessions.members().stream().anyMatch(member -> member.id() == id)) {
                        Gently.commit(sessions.on(id), SequenceRanges.CONFINE, orders);
                    } else {
                        shard.execute(SequenceRanges.CONFINE, orders);
                    }
                });
            }
        }
        added.commit(references::requireLocks);
        publisher.epochs().publish();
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

    /** If an earlier runner stopped between its two commits instead, this takes away what it left. */
    private boolean finishedEarlier(AdminSession home) {
        Gently.beginWithoutDdl(home);
        boolean finished = home.isTrue("EXISTS (SELECT FROM drover.shard WHERE name = ?)", name);
        if (!finished) {
            try (AdminSession shard = logInToShard()) {
                if (shard.isTrue("to_regclass('drover.this_shard') IS NOT NULL")
                        && shard.isTrue("(SELECT name = ? FROM drover.this_shard)", name)) {
                    Installer.removeFrom(shard);
                }
            }
        }
        home.script("COMMIT");
        return finished;
    }

    private void check(AdminSession home) {
        if (home.isTrue("EXISTS (SELECT FROM drover.shard WHERE name = ?)", name)) {
            throw SqlError.of(SqlState.DUPLICATE_OBJECT, "shard \"" + name + "\" already exists");
        }
        try (AdminSession shard = logInToShard()) {
            ServerCheck.require(shardUrl.toString(), findings(home, shard));
        }
        if (!job.isSet("cut_off_clients") && home.isTrue("(SELECT count(*) FROM drover.shard) = 1")) {
            List<String> writers = DirectClients.writingReferenceTables(home);
            if (!writers.isEmpty()) {
                throw SqlError.refusal(
                        "add a second shard yet: these could no longer write to reference tables",
                        String.join("\n", writers).indent(2).stripTrailing(),
                        DirectClients.WAY_OUT);
            }
        }
    }

    private List<Finding> findings(AdminSession home, AdminSession shard) {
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
        findings.addAll(ServerCheck.ofOwners(home, true));
        findings.addAll(ServerCheck.ofOwners(shard, true));
        return findings;
    }
}
