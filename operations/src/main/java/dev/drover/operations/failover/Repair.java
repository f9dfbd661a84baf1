package dev.drover.operations.failover;

import dev.drover.operations.Gently;
import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.operations.backup.Settlement;
import dev.drover.operations.check.Check;
import dev.drover.operations.check.Problem;
import dev.drover.operations.check.ReferenceRepair;
import dev.drover.operations.rows.Rows;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.NewShard;
import dev.drover.router.catalog.Publisher;
import dev.drover.router.failover.Listing;
import dev.drover.router.failover.Standing;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * The job behind {@code drover.repair_shard}: makes an older copy of a shard agree with the cluster, so that it may
 * serve. What was written to it since is lost.
 */
public final class Repair {
    private static final String OUTLINE =
            "SELECT format('%s (%s)', relation, columns) FROM drover.outline WHERE relkind NOT IN ('i', 'I')";
    private static final String OWNED =
            "SELECT format('keyspace %s: slots %s', id, owned) FROM drover.guarded_keyspace WHERE NOT isempty(owned)";
    private static final String LISTED = """
            SELECT format('keyspace %s: slots %s', id, slots) FROM drover.keyspace, drover.slots_of(id, ?) slots
            WHERE NOT isempty(slots)""";

    private final DatabaseUrl catalog;
    private final String name;
    private final Consumer<String> progress;

    public Repair(DatabaseUrl catalog, String name, Consumer<String> progress) {
        this.catalog = catalog;
        this.name = name;
        this.progress = progress;
    }

    /** Returns what it has found and done. */
    public List<Problem> run() {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            Listing listing = Listing.read(home);
            Listing.Entry shard = listing.named(name);
            return shard.id() == 0 ? repairHome(home, listing) : repair(home, listing, shard);
        }
    }

    private List<Problem> repair(AdminSession home, Listing listing, Listing.Entry listed) {
        ShardAddress address = listed.primary().address().reachable();
        try (Candidate copy = Candidate.open(catalog, address, listing, listed)) {
            copy.requirePrimary(address);
            Standing found = copy.standing();
            if (found.deposed()
                    || (found.system().equals(listed.primary().system())
                            && found.timeline() < listed.primary().timeline())) {
                throw SqlError.of(
                                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                address + " is a former primary of shard \"" + name + "\"")
                        .with(
                                SqlError.HINT,
                                "Name the server that is to serve, even if it is this one, with \"drover shard set-url\".");
            }
        }
        List<Problem> report = new ArrayList<>();
        try (AdminSession shard = Candidate.connect(catalog, address, 0)) {
            // A shard that serves has newer rows than any move's copies, and its moves can end by themselves.
            if (Standing.read(shard).stamp() >= listed.stamp()) {
                home.execute("SELECT drover.require_no_moves(?)", name);
            }
            List<Member> members = Member.all(catalog.direct(), home);
            DoubtfulCommits.settle(members, listed.id(), progress);
            requireSame(
                    "schema",
                    "the home shard",
                    home.column(OUTLINE),
                    shard.column(OUTLINE),
                    "Run the DDL that it has missed directly on it, and repair it then.");
            progress.accept("Giving it the catalog's slots");
            try (Sessions sessions = new Sessions(members)) {
                report.addAll(new Settlement(sessions).around(sessions.member(listed.id()), () -> {}, false));
            }
            try (Publisher publisher = new Publisher(catalog)) {
                publisher.epochs().publish();
            }
            progress.accept("Copying the reference tables");
            report.addAll(copyReferenceTables(home, shard));
            report.addAll(repairIndexes());
            shard.execute("SELECT drover.stamp(?, 0, NULL)", home.number("SELECT epoch FROM drover.cluster"));
        } catch (SqlError e) {
            throw Settlement.withLosses(e, report);
        }
        return report;
    }

    private List<Problem> copyReferenceTables(AdminSession home, AdminSession shard) {
        Gently.beginWithoutDdl(home);
        home.script(Rows.SETTINGS + "; SET LOCAL idle_in_transaction_session_timeout = 0");
        shard.script(Rows.SETTINGS + "; BEGIN");
        List<String> unequal = new ArrayList<>();
        List<Problem> report = new ArrayList<>();
        for (String table : home.column("SELECT relation FROM drover.reference_leaf ORDER BY 1")) {
            Gently.run(home, () -> home.script("LOCK " + table + " IN SHARE MODE"));
            String checksum = "SELECT drover.checksum(?::regclass)";
            if (!home.value(checksum, table).equals(shard.value(checksum, table))) {
                unequal.add(table);
                report.add(
                        Problem.mended("reference copy", name, table, "Copied reference table " + table + " again."));
            }
        }
        for (String key : ReferenceRepair.overwrite(home, shard, unequal)) {
            report.add(Problem.of(
                    "foreign key",
                    name,
                    key,
                    null,
                    "Some of its rows refer to reference rows that have been deleted since.",
                    "Change or delete them, or insert their parents again."));
        }
        shard.script("COMMIT");
        home.script("COMMIT");
        return report;
    }

    /** Before it serves, since until then a unique value could be taken twice. Only this step needs every shard. */
    private List<Problem> repairIndexes() {
        Check check = new Check(catalog.direct(), progress);
        try {
            return check.repair(check.inspect());
        } catch (SqlError e) {
            return List.of(Problem.of(
                    "no check",
                    null,
                    "the cluster",
                    null,
                    e.getMessage(),
                    "Run \"drover check --repair\" when every shard is up."));
        }
    }

    /** An older catalog will do if nothing that it describes has changed since. */
    private List<Problem> repairHome(AdminSession home, Listing listing) {
        long epoch = listing.epoch();
        for (Listing.Entry other : listing.shards().subList(1, listing.shards().size())) {
            try (Candidate shard =
                    Candidate.open(catalog, other.primary().address().reachable(), listing, other)) {
                requireSame(
                        "schema",
                        "shard " + other.name(),
                        shard.session().column(OUTLINE),
                        home.column(OUTLINE),
                        "Run the DDL that it has missed directly on it, and repair it then.");
                requireSame(
                        "shard map",
                        "shard " + other.name(),
                        shard.session().column(OWNED),
                        home.column(LISTED, other.id()),
                        "Rebuild the catalog from the shards with \"drover restore catalog\".");
                epoch = Math.max(epoch, shard.standing().stamp());
            }
        }
        // Routers may have seen a few epochs that reached no shard.
        home.execute("UPDATE drover.cluster SET epoch = ? + 1000", epoch);
        home.execute("SELECT drover.publish()");
        return List.of();
    }

    private void requireSame(String what, String other, List<String> elsewhere, List<String> here, String hint) {
        String differences =
                NewShard.only("Only on " + other, elsewhere, here) + NewShard.only("Only on " + name, here, elsewhere);
        if (!differences.isEmpty()) {
            throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "shard \"" + name + "\" has another " + what + " than " + other)
                    .with(SqlError.DETAIL, differences.strip())
                    .with(SqlError.HINT, hint);
        }
    }
}
