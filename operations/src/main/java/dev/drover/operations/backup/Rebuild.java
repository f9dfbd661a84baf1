package dev.drover.operations.backup;

import dev.drover.operations.Member;
import dev.drover.operations.SchemaDump;
import dev.drover.operations.Sessions;
import dev.drover.operations.check.Check;
import dev.drover.operations.check.Problem;
import dev.drover.operations.check.ReferenceRepair;
import dev.drover.operations.failover.DoubtfulCommits;
import dev.drover.operations.failover.Repoint;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.catalog.Reinstaller;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * Gives the home shard a catalog from the other shards: the newest of their copies, with the owners that their guards
 * name. The home shard may be an older copy, have lost schema drover, or be an empty database.
 */
public final class Rebuild {
    /** They describe the database that they are in. */
    private static final List<String> OWN_TABLES =
            List.of("gate", "global_index", "guarded_keyspace", "lent_identity", "moving_slots", "spoilt_move");
    /** Routers may have seen epochs, and jobs have had ids, that reached no shard. */
    private static final int MARGIN = 1000;

    private final DatabaseUrl catalog;
    private final IntFunction<Optional<Path>> finder;
    private final Consumer<String> progress;

    private record Copy(long epoch, ObjectNode json) {
        ObjectNode tables() {
            return (ObjectNode) json.get("image").get("tables");
        }
    }

    public Rebuild(DatabaseUrl catalog, IntFunction<Optional<Path>> finder, Consumer<String> progress) {
        this.catalog = catalog;
        this.finder = finder;
        this.progress = progress;
    }

    /**
     * Returns what disagreed.
     *
     * @param anyShard needed if the home shard knows of none
     * @param emptyViews materialized views to refresh at the end
     */
    public List<Problem> run(@Nullable ShardAddress anyShard, List<String> emptyViews) {
        progress.accept("Reading the shards' copies of the catalog");
        Copy copy = newest(anyShard == null ? knownShards() : List.of(catalog.at(anyShard)), true);
        copy = newest(members(copy).stream().skip(1).map(Member::url).toList(), false);
        List<Member> members = members(copy);
        Member home = members.getFirst();
        copy.tables().remove(OWN_TABLES);
        String image = copy.json().toString();
        List<Problem> report;
        long epoch = copy.epoch();
        try (Sessions sessions = new Sessions(members)) {
            boolean guardsAreLost = prepareHome(sessions, image);
            DoubtfulCommits.settle(members, 0, progress);
            OneShard.requireSameSchema(members.get(1), home);
            progress.accept("Rebuilding the catalog");
            epoch = Math.max(epoch, sessions.on(0).number("SELECT coalesce(max(epoch), 0) FROM drover.cluster"));
            for (Member member : members) {
                epoch = Math.max(
                        epoch,
                        sessions.on(member.id())
                                .number("SELECT greatest(epoch, stamp) FROM drover.this_shard, drover.standing_note"));
            }
            report = new ArrayList<>(new Settlement(sessions).around(home, () -> importCatalog(sessions), false));
            report.removeIf(problem -> guardsAreLost && home.name().equals(problem.shard()));
        }
        try {
            Check check = new Check(catalog, progress);
            report.addAll(takeReferenceTables(check.inspect(), members));
            report.addAll(check.repair(check.inspect()));
            serve(home, epoch + MARGIN);
        } catch (SqlError e) {
            throw Settlement.withLosses(e, report);
        }
        report.addAll(Restore.refresh(catalog, emptyViews, progress));
        return report;
    }

    private void serve(Member home, long epoch) {
        try (AdminSession session = AdminSession.open(catalog, 0)) {
            session.execute("UPDATE drover.cluster SET epoch = ? RETURNING pg_notify('drover_epoch', '')", epoch);
        }
        new Repoint(catalog, home.name(), catalog.address(), progress).runWithoutHome();
    }

    private List<DatabaseUrl> knownShards() {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            return home.isTrue("to_regclass('drover.shard') IS NOT NULL")
                    ? Member.all(catalog, home).stream()
                            .filter(member -> member.id() != 0)
                            .map(Member::url)
                            .toList()
                    : List.of();
        }
    }

    private static Copy newest(List<DatabaseUrl> shards, boolean someMayBeGone) {
        Copy newest = null;
        List<String> failures = new ArrayList<>();
        for (DatabaseUrl url : shards) {
            try (AdminSession shard = AdminSession.open(url, 0)) {
                for (String image : shard.column("SELECT image FROM drover.catalog_copy")) {
                    ObjectNode json = (ObjectNode) JsonSource.MAPPER.readTree(image);
                    long epoch = json.at("/image/tables/cluster/0/epoch").asLong();
                    newest = newest == null || epoch > newest.epoch() ? new Copy(epoch, json) : newest;
                }
            } catch (SqlError e) {
                if (!someMayBeGone) {
                    throw e.with(SqlError.MESSAGE, "could not read shard " + url + ": " + e.getMessage());
                }
                failures.add(url + ": " + e.getMessage());
            }
        }
        if (newest == null) {
            throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "found no other shard with a copy of the catalog")
                    .with(SqlError.DETAIL, failures.isEmpty() ? null : String.join("\n", failures))
                    .with(
                            SqlError.HINT,
                            "Name one with \"drover restore catalog --from-shard URL\". A cluster of one shard needs \"drover restore\".");
        }
        return newest;
    }

    private List<Member> members(Copy copy) {
        return copy.tables()
                .get("shard")
                .valueStream()
                .map(row -> Member.of(row, catalog, (id, address) -> catalog.at(address)))
                .sorted((one, other) -> one.id() - other.id())
                .toList();
    }

    /** Gives it schema drover, the roles and if it has no tables the schema. Returns whether it has rows but no guards. */
    private boolean prepareHome(Sessions sessions, String image) {
        AdminSession home = sessions.on(0);
        Member peer = sessions.members().get(1);
        String cluster = sessions.on(peer.id()).value(Backup.CLUSTER);
        if (!home.isTrue("to_regnamespace('drover') IS NOT NULL")) {
            home.script("BEGIN; DROP SCHEMA IF EXISTS drover_index CASCADE");
            // Unlike a function's, a procedure's unqualified copy doesn't go with the schema.
            home.column("""
                    SELECT 'DROP PROCEDURE ' || oid::regprocedure FROM pg_proc
                    WHERE proname = 'drop_old_time_partitions' AND prosrc ~ 'drover\\.'""").forEach(home::script);
            Reinstaller.createSchema(
                    home, catalog.address(), 0, sessions.members().getFirst().name());
            Images.stage(home, image);
            home.script("UPDATE drover.seal_key SET secret = (" + Images.STAGED
                    + " #>> '{image,tables,seal_key,0,secret}')::bytea; COMMIT");
        }
        sessions.members().forEach(member -> OneShard.requireIsShard(sessions.on(member.id()), member, cluster));
        OneShard.takeRoles(home, image);
        if (!home.isTrue("EXISTS (SELECT FROM drover.outline)")) {
            progress.accept("Copying the schema from shard " + peer.name());
            home.script("BEGIN");
            home.wholeScript(SchemaDump.of(peer.url(), finder));
            home.script("SET search_path = pg_catalog, pg_temp; RESET check_function_bodies");
            // The users' triggers on a copy are off, and come back on when it becomes the original.
            for (String table : sessions.on(peer.id())
                    .column("SELECT tgrelid::regclass FROM pg_trigger WHERE tgname = 'drover_reference_guard'")) {
                home.execute("SELECT drover.attach_reference(?::regclass, 'copy')", table);
            }
            home.script("COMMIT");
        }
        return home.isTrue("""
                NOT EXISTS (SELECT FROM drover.guarded_keyspace)
                AND EXISTS (SELECT FROM drover.outline WHERE CASE relkind WHEN 'r' THEN drover.has_rows(oid) END)""");
    }

    private void importCatalog(Sessions sessions) {
        AdminSession home = sessions.on(0);
        long job = 0;
        home.script("SELECT drover.import_image(" + Images.STAGED
                + " -> 'image'); DELETE FROM drover.placed_table WHERE relation = 0");
        for (Member member : sessions.members()) {
            job = Math.max(job, sessions.on(member.id()).number("SELECT coalesce(max(id), 0) FROM drover.gate"));
        }
        requireEveryTable(sessions);
        for (Member member : sessions.members()) {
            sessions.on(member.id())
                    .column("SELECT to_jsonb(m) FROM drover.guarded_mapping m")
                    .forEach(guarded -> home.execute("SELECT drover.adopt_mapping(?, ?::jsonb)", member.id(), guarded));
        }
        Restore.setAddress(home, sessions.members().getFirst().name(), catalog.address());
        // Routers refuse a home shard that is behind, as they must until its reference tables and indexes are right.
        home.script("UPDATE drover.cluster SET epoch = 0");
        home.execute(
                "SELECT setval(s, greatest(nextval(s), ?) + ?) FROM pg_get_serial_sequence('drover.job', 'id') s",
                job,
                MARGIN);
        home.script("DELETE FROM drover.router");
    }

    /** A table that the catalog took for undistributed would seem to have only the home shard's rows. */
    private static void requireEveryTable(Sessions sessions) {
        List<String> placed =
                new ArrayList<>(sessions.on(sessions.members().get(1).id()).column("""
                SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger
                WHERE tgname IN ('drover_guard_update', 'drover_reference_guard') AND tgrelid NOT IN (SELECT entries FROM drover.global_index)"""));
        placed.removeAll(sessions.on(0).column("SELECT relation::text FROM drover.placed_table"));
        if (!placed.isEmpty()) {
            throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "the shards' copies of the catalog lack " + String.join(", ", placed))
                    .with(
                            SqlError.DETAIL,
                            "No serve process has copied the catalog since these tables were distributed.")
                    .with(
                            SqlError.HINT,
                            "Restore a backup of the whole cluster, and bring newer rows over from these shards.");
        }
    }

    /** For once the copies are newer than the original. */
    private List<Problem> takeReferenceTables(List<Problem> found, List<Member> members) {
        String peer = members.get(1).name();
        String home = members.getFirst().name();
        List<String> tables = found.stream()
                .filter(problem -> problem.isUnequalCopy() && peer.equals(problem.shard()))
                .map(Problem::object)
                .toList();
        if (!tables.isEmpty()) {
            ReferenceRepair.copy(catalog, tables, peer, home);
        }
        try (AdminSession session = AdminSession.open(catalog, 0)) {
            session.script("""
                    SELECT setval(seqrelid, id) FROM drover.table_sequence JOIN drover.placed_table p ON p.relation = table_sequence.relation,
                        drover.highest_id(seqrelid, seqmin, seqmax) id
                    WHERE keyspace_id IS NULL AND seqincrement > 0 AND id > coalesce(pg_sequence_last_value(seqrelid), 0)""");
        }
        return tables.stream()
                .map(table ->
                        Problem.mended("reference copy", home, table, "It has the rows of shard " + peer + " now."))
                .toList();
    }
}
