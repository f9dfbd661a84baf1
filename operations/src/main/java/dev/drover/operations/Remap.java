package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.query.QueryPlanner;
import dev.drover.planner.route.Breakage;
import dev.drover.planner.schema.Schema;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.GuardedKeyspace;
import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.SchemaReader;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The job behind {@code drover.move_key}, {@code split_key}, {@code split_range} and their kin: see remaps.sql. */
final class Remap {
    private static final Duration PAUSE = Duration.ofMillis(200);
    private static final Duration SHARD_PAUSE = Duration.ofSeconds(1);
    private static final int LOCK_WAIT_MILLIS = 50;
    private static final String READ = """
            SELECT json_build_object('keyspaceId', keyspace_id, 'splits', action = 'split key' AND moves IS NULL,
                'changesColumns', action = 'rejoin key' AND moves IS NOT NULL AND split_since > 0,
                'dryRun', dry_run, 'cutOffClients', cut_off_clients)
            FROM drover.remap r LEFT JOIN drover.keyspace k ON k.id = keyspace_id WHERE r.id = ?""";

    private final DatabaseUrl catalog;
    private final Claim claim;
    private final long id;

    private record Request(
            int keyspaceId, boolean splits, boolean changesColumns, boolean dryRun, boolean cutOffClients) {}

    Remap(DatabaseUrl catalog, Claim claim) {
        this.catalog = catalog;
        this.claim = claim;
        id = claim.job().id();
    }

    /** Returns how long the job has to wait, or nothing if it is done. */
    Optional<Duration> run() {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            if (isWaiting(home)) {
                return Optional.of(PAUSE);
            }
            Request request = home.json(Request.class, READ, id);
            if (request.splits && !request.dryRun) {
                FirstMove.prepare(catalog, request.keyspaceId, request.cutOffClients, claim::progress);
            }
            if (!advance(home, request)) {
                return Optional.of(PAUSE);
            }
            return request.dryRun || tellShards(home, request.keyspaceId) ? Optional.empty() : Optional.of(SHARD_PAUSE);
        }
    }

    private boolean isWaiting(AdminSession home) {
        List<String> obstacle = home.column("SELECT why FROM drover.await_remap(?) why WHERE why IS NOT NULL", id);
        obstacle.forEach(this::say);
        return !obstacle.isEmpty();
    }

    private void say(String step) {
        if (!step.equals(claim.job().step())) {
            claim.progress(step);
        }
    }

    /** Returns whether the mapping is as it is to be. Closing the session takes back a step that fails. */
    private boolean advance(AdminSession home, Request request) {
        if (request.splits || request.changesColumns) {
            Gently.beginWithoutDdl(home);
            Installer.outdateSnapshots(home);
        } else {
            home.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2min'");
        }
        if (!home.isTrue("drover.await_remap(?) IS NULL", id)) {
            return false;
        }
        if (request.splits) {
            home.script("SAVEPOINT choice");
            chooseColumns(home, request.keyspaceId);
            home.script(request.dryRun ? "ROLLBACK TO choice" : "RELEASE choice");
        }
        boolean done = home.isTrue("drover.advance_remap(?)", id);
        claim.job().requireClaim(home);
        home.script("COMMIT");
        return done;
    }

    private void chooseColumns(AdminSession home, int keyspaceId) {
        List<String> brokenBefore = breakage(home, keyspaceId);
        home.execute("SELECT drover.choose_split_columns(keyspace_id, split_by) FROM drover.remap WHERE id = ?", id);
        List<String> broken = new ArrayList<>(breakage(home, keyspaceId));
        broken.removeAll(brokenBefore);
        if (!broken.isEmpty()) {
            throw SqlError.refusal(
                    "split this key yet: these would stop working for it",
                    String.join("\n", broken).indent(2).stripTrailing(),
                    "Mend each and try again. Nothing has changed.");
        }
    }

    private static List<String> breakage(AdminSession home, int keyspaceId) {
        Schema schema = SchemaReader.inTransaction(home);
        return schema.keyspaces().stream()
                .filter(keyspace -> keyspace.id() == keyspaceId)
                .flatMap(keyspace -> Breakage.of(schema, keyspace, query -> QueryPlanner.plan(query, true)).stream())
                .toList();
    }

    /** No row depends on this, as a move tells its own shards. Sizes by slot and the tables' triggers do. */
    private boolean tellShards(AdminSession home, int keyspaceId) {
        GuardedKeyspace keyspace = GuardedKeyspace.read(home, keyspaceId);
        boolean allKnow = true;
        for (Member member : Member.all(catalog, home)) {
            try (AdminSession shard = AdminSession.open(member.url(), 0)) {
                keyspace.renew(shard, LOCK_WAIT_MILLIS);
            } catch (SqlError e) {
                say("Waiting to tell shard " + member.name() + ": " + e.getMessage());
                allKnow = false;
            }
        }
        return allKnow;
    }
}
