package dev.drover.operations.failover;

import dev.drover.operations.Gently;
import dev.drover.operations.Member;
import dev.drover.operations.rows.Rows;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.NewShard;
import dev.drover.router.commit.Recovery;
import dev.drover.router.failover.Listing;
import dev.drover.router.failover.Standing;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;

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
    private static final Duration SETTLING_LIMIT = Duration.ofSeconds(30);
    private static final Duration POLL = Duration.ofMillis(100);

    private final DatabaseUrl catalog;
    private final String name;
    private final Consumer<String> progress;

    public Repair(DatabaseUrl catalog, String name, Consumer<String> progress) {
        this.catalog = catalog;
        this.name = name;
        this.progress = progress;
    }

    /** Returns what it has found and done, a sentence each. */
    public List<String> run() {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            Listing listing = Listing.read(home);
            Listing.Entry shard = listing.named(name);
            return shard.id() == 0 ? repairHome(home, listing) : repair(home, listing, shard);
        }
    }

    private List<String> repair(AdminSession home, Listing listing, Listing.Entry listed) {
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
        List<String> notes = new ArrayList<>();
        try (AdminSession shard = Candidate.connect(catalog, address, 0)) {
            settleCommits(home, shard, listed, address);
            Gently.beginWithoutDdl(home);
            home.execute("SELECT drover.require_no_moves(?)", name);
            requireSame(
                    "schema",
                    "the home shard",
                    home.column(OUTLINE),
                    shard.column(OUTLINE),
                    "Run the DDL that it has missed directly on it, and repair it then.");
            home.script(Rows.SETTINGS);
            shard.script(Rows.SETTINGS + "; BEGIN; SET LOCAL session_replication_role = replica");
            progress.accept("Giving it the catalog's slots");
            takeSlots(home, shard, listed, notes);
            progress.accept("Copying the reference tables");
            copyReferenceTables(home, shard, notes);
            shard.execute("SELECT drover.stamp(?, 0, NULL)", home.number("SELECT epoch FROM drover.cluster"));
            home.script("SELECT");
            shard.script("COMMIT");
            home.script("COMMIT");
        }
        return notes;
    }

    /** No router does, while it refuses the shard, and their locks would be in the way. */
    private void settleCommits(AdminSession home, AdminSession shard, Listing.Entry listed, ShardAddress address) {
        String prepared =
                "EXISTS (SELECT FROM pg_prepared_xacts WHERE database = current_database() AND gid ~ '^drover')";
        if (!shard.isTrue(prepared)) {
            return;
        }
        progress.accept("Settling its commits in doubt");
        Map<Shard, DatabaseUrl> urls = new HashMap<>();
        for (Member member : Member.all(catalog, home)) {
            urls.put(
                    new Shard(member.id(), member.name()),
                    member.id() == listed.id() ? catalog.direct().at(address) : member.url());
        }
        Recovery recovery = new Recovery(() -> urls);
        try {
            long deadline = System.nanoTime() + SETTLING_LIMIT.toNanos();
            while (shard.isTrue(prepared)) {
                if (System.nanoTime() - deadline > 0) {
                    throw SqlError.of(
                                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                    "shard \"" + name + "\" has commits that stay in doubt")
                            .with(
                                    SqlError.HINT,
                                    "\"drover status\" says why. Repair it when the shards that decide them are up.");
                }
                LockSupport.parkNanos(POLL.toNanos());
            }
        } finally {
            recovery.close();
        }
    }

    private void takeSlots(AdminSession home, AdminSession shard, Listing.Entry listed, List<String> notes) {
        Map<String, String> had = new HashMap<>();
        for (String keyspace : shard.column("SELECT id FROM drover.guarded_keyspace")) {
            had.put(keyspace, shard.value("SELECT owned FROM drover.guarded_keyspace WHERE id = ?::int", keyspace));
        }
        shard.script("DELETE FROM drover.moving_slots; DELETE FROM drover.guarded_keyspace");
        NewShard.guardAsListed(home, shard);
        for (String keyspace : home.column("SELECT id FROM drover.keyspace ORDER BY id")) {
            String slots = home.value("SELECT drover.slots_of(?::int, ?)", keyspace, listed.id());
            for (String table : shard.column("SELECT drover.moving_tables(?::int)::text", keyspace)) {
                String owned = shard.value("SELECT drover.rows_in(?::regclass, ?::int4multirange)", table, slots);
                long deleted = withoutBehavior(
                        shard,
                        table,
                        () -> shard.number("WITH gone AS (DELETE FROM ONLY " + table.replace("?", "??") + " WHERE NOT "
                                + owned.replace("?", "??") + " RETURNING 1) SELECT count(*) FROM gone"));
                if (deleted > 0) {
                    notes.add("Deleted " + deleted + " rows of " + table + " that other shards own now.");
                }
            }
            if (had.containsKey(keyspace)) {
                home.column("""
                        SELECT format('Slots %s of keyspace %s came to it after the copy was made, so it lacks their rows.',
                            string_agg(format('%s-%s', lower(run), upper(run) - 1), ','), min(name))
                        FROM drover.keyspace, unnest(?::int4multirange - ?::int4multirange) run WHERE id = ?::int HAVING count(*) > 0""", slots, had.get(keyspace), keyspace).forEach(notes::add);
            }
        }
    }

    /** Their writers wait until the repair has committed. */
    private static void copyReferenceTables(AdminSession home, AdminSession shard, List<String> notes) {
        for (String table : home.column("SELECT relation FROM drover.reference_leaf ORDER BY 1")) {
            Gently.run(home, () -> home.script("LOCK " + table + " IN SHARE MODE"));
            String checksum = "SELECT drover.checksum(?::regclass)";
            if (!home.value(checksum, table).equals(shard.value(checksum, table))) {
                withoutBehavior(shard, table, () -> {
                    shard.execute("SELECT drover.attach_reference(?::regclass, 'none')", table);
                    shard.script("DELETE FROM ONLY " + table);
                    home.copyTo(shard, "COPY " + table + " TO STDOUT", "COPY " + table + " FROM STDIN");
                    return shard.column("SELECT drover.attach_reference(?::regclass, 'copy')", table);
                });
                notes.add("Copied reference table " + table + " again.");
            }
        }
    }

    private static <T> T withoutBehavior(AdminSession shard, String table, Supplier<T> work) {
        List<String> resume = shard.column("SELECT drover.suspend_behavior(?::regclass)", table);
        T result = work.get();
        resume.forEach(shard::script);
        return result;
    }

    /** An older catalog will do if nothing that it describes has changed since. */
    private List<String> repairHome(AdminSession home, Listing listing) {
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
