package dev.drover.operations.backup;

import dev.drover.operations.DumpPrograms;
import dev.drover.operations.Member;
import dev.drover.operations.SchemaSurvey;
import dev.drover.operations.Sessions;
import dev.drover.operations.check.Problem;
import dev.drover.operations.failover.Repair;
import dev.drover.operations.failover.Repoint;
import dev.drover.operations.rollout.Drift;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.Reinstaller;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** Puts an older copy of one shard in its place, while the other shards go on. */
public final class OneShard {
    private final DatabaseUrl catalog;
    private final String name;
    private final DatabaseUrl target;
    private final Consumer<String> progress;

    /** If the shard is the home shard, its catalog is at the address too. */
    public OneShard(DatabaseUrl catalog, String name, ShardAddress address, Consumer<String> progress) {
        this.catalog = catalog;
        this.name = name;
        this.target = catalog.at(address);
        this.progress = progress;
    }

    /** Fills the empty database, and changes nothing else. Returns the materialized views that it has left empty. */
    public List<String> load(Archive archive, IntFunction<Optional<Path>> finder) throws IOException {
        Manifest.Shard shard = archive.shard(name);
        progress.accept(
                "Comparing the checksums of backup " + archive.manifest().name());
        archive.verify(List.of(shard.dump(), shard.state()));
        Loader loader = new Loader(
                archive,
                shard,
                target,
                DumpPrograms.find(finder, archive.manifest().dumpVersion(), "this restore", Backup.PROGRAMS_HINT));
        loader.requireFitTarget();
        if (shard.id() != 0) {
            try (AdminSession home = AdminSession.open(catalog, 0)) {
                Installer.requireFormat(home);
                if (!home.value(Backup.CLUSTER).equals(archive.manifest().cluster())
                        || home.number("SELECT drover.shard_named(?)", name) != shard.id()) {
                    throw new IOException("the backup is of another cluster, or of an earlier shard of that name");
                }
                loader.useRoles(Images.roles(home));
            }
        }
        progress.accept("Loading shard " + name);
        loader.load(database -> {});
        return loader.filledViews();
    }

    /** For a shard other than home. Returns what disagreed with the rest; a dry run finds only what concerns slots. */
    public List<Problem> rejoin(boolean dryRun) {
        List<Member> members;
        Member restored;
        try (AdminSession home = AdminSession.open(catalog, 0);
                AdminSession shard = AdminSession.open(target, 0)) {
            Installer.requireFormat(home);
            restored = new Member((int) home.number("SELECT drover.shard_named(?)", name), name, target);
            requireIsShard(shard, restored, home.value(Backup.CLUSTER));
            if (restored.id() == 0) {
                throw SqlError.of(
                        SqlState.INVALID_PARAMETER_VALUE,
                        "shard " + name + " is the home shard, so its URL needs the admin's login");
            }
            members = Member.all(catalog, home).stream()
                    .map(member -> member.id() == restored.id() ? restored : member)
                    .toList();
            if (!dryRun) {
                takeRoles(shard, "{\"roles\": " + Images.roles(home) + "}");
                // Routers then take it for an older copy, even if no epoch has passed since its time.
                if (!hasRouters(shard)) {
                    shard.script("UPDATE drover.standing_note SET stamp = 0");
                }
            }
        }
        requireSameSchema(members.getFirst(), restored);
        if (dryRun) {
            try (Sessions sessions = new Sessions(members)) {
                return new Settlement(sessions).around(restored, () -> {}, true);
            }
        }
        new Repoint(catalog, name, target.address(), progress).run();
        return new Repair(catalog, name, progress).run();
    }

    /** The admin's verifier must be the cluster's too, as routers log in with the proof that a client gave them. */
    static void takeRoles(AdminSession shard, String image) {
        Images.stage(shard, image);
        shard.script("BEGIN");
        Images.restoreRoles(shard);
        for (String verifier :
                shard.column("SELECT " + Images.STAGED + " -> 'roles' -> 'passwords' ->> current_user::text")) {
            Reinstaller.setVerifier(shard, shard.value("SELECT current_user"), verifier);
        }
        shard.script("COMMIT");
    }

    static boolean hasRouters(AdminSession shard) {
        return shard.isTrue(
                "EXISTS (SELECT FROM drover.backend JOIN pg_stat_activity USING (pid) WHERE backend_start <= registered_at)");
    }

    static void requireIsShard(AdminSession database, Member member, String cluster) {
        if (database.isTrue("pg_is_in_recovery()")) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, member.url() + " is still in recovery")
                    .with(SqlError.HINT, "Promote it first.");
        } else if (!database.isTrue("to_regclass('drover.this_shard') IS NOT NULL")
                || database.number("SELECT shard_id FROM drover.this_shard") != member.id()
                || !database.value(Backup.CLUSTER).equals(cluster)) {
            throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            member.url() + " is no copy of this cluster's shard " + member.name())
                    .with(SqlError.HINT, "To fill an empty database from a backup, give --from.");
        }
    }

    static void requireSameSchema(Member current, Member restored) {
        List<String> differences = new ArrayList<>(Drift.between(
                        () -> SchemaSurvey.outline(current.url(), false),
                        () -> SchemaSurvey.outline(restored.url(), false))
                .describe(current.name(), restored.name()));
        if (!differences.isEmpty()) {
            throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "the schema has changed since this copy of shard " + restored.name() + " was made")
                    .with(SqlError.DETAIL, String.join("\n", differences))
                    .with(
                            SqlError.HINT,
                            "Run the DDL that it has missed directly on it. Then run this command again, without --from.");
        }
    }
}
