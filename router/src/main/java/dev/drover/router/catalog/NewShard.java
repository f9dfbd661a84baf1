package dev.drover.router.catalog;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.login.ShardAddress;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * The steps that make a database a further shard, in their order. They run in transactions that the caller has open on
 * both sessions, so a failure leaves nothing behind. From {@link #enrol} on, the caller must hold the schema lock.
 */
public final class NewShard {
    private static final int DIFFERENCES_SHOWN = 10;
    private static final String GUARD = "SELECT drover.guard_tables(?::json, true)";
    private static final String TABLES =
            "SELECT drover.describe_tables(ARRAY(SELECT relation FROM drover.table_placement WHERE kind = 'reference' IS %s))";

    private final AdminSession home;
    private final AdminSession shard;
    private final String name;
    private final ShardAddress address;
    private final int id;

    public NewShard(AdminSession home, AdminSession shard, String name, ShardAddress address) {
        this.home = home;
        this.shard = shard;
        this.name = name;
        this.address = address;
        Installer.requireFormat(home);
        requireRoom();
        id = (int) home.number("SELECT nextval(pg_get_serial_sequence('drover.shard', 'id'))");
    }

    /** Gives the database schema {@code drover}. */
    public void install() {
        Installer.runScripts(shard, address, id, name);
        shard.execute(
                "UPDATE drover.seal_key SET secret = decode(?, 'hex')",
                home.value("SELECT encode(secret, 'hex') FROM drover.seal_key"));
    }

    /** Refuses the database unless the lines that describe its schema are those that describe the home shard's. */
    public void requireSameSchema(List<String> atHome, List<String> onShard) {
        String differences = only("Only on the home shard", atHome, onShard) + only("Only on " + name, onShard, atHome);
        if (!differences.isEmpty()) {
            throw SqlError.refusal(
                    "add shard " + name + ", whose schema isn't the home shard's",
                    differences.strip(),
                    "Make the two equal, or give \"drover shard add\" an empty database.");
        }
    }

    /** Checks that it has the home shard's tables, with their columns in order, and no rows. */
    public void requireEmptyTables() {
        String outline = "SELECT format('%s (%s)', relation, columns) FROM drover.outline"
                + " WHERE relkind NOT IN ('i', 'I') AND relation !~ '^drover_index\\.'";
        requireSameSchema(home.column(outline), shard.column(outline));
        List<String> filled = shard.column(
                "SELECT relation FROM drover.outline WHERE CASE relkind WHEN 'r' THEN drover.has_rows(oid) END ORDER BY 1");
        if (!filled.isEmpty()) {
            throw SqlError.refusal(
                    "add shard " + name + ", which holds rows",
                    "They are in:\n" + listed(filled),
                    "Copy the schema alone.");
        }
    }

    /** Has the shard reject rows of distributed and undistributed tables, none of which it owns. */
    public void guardTables() {
        guardDistributed(home, shard);
    }

    /** Gives a shard that has forgotten its keyspaces all the guards that the catalog asks for. */
    public static void guardAsListed(AdminSession home, AdminSession shard) {
        guardDistributed(home, shard);
        shard.execute(GUARD, home.value(TABLES.formatted("TRUE")));
    }

    private static void guardDistributed(AdminSession home, AdminSession shard) {
        for (String id : home.column("SELECT id FROM drover.keyspace")) {
            GuardedKeyspace.read(home, Integer.parseInt(id)).define(shard);
        }
        shard.execute(GUARD, home.value(TABLES.formatted("FALSE")));
    }

    /** Puts it in the catalog, and gives it the roles' passwords. */
    public void enrol() {
        Installer.insertShard(home, id, name, address);
        home.execute(
                "SELECT drover.check_tables(ARRAY(SELECT relation FROM drover.placed_table WHERE keyspace_id IS NULL), true)");
        Roster.read(home).verifiers().forEach((role, verifier) -> Installer.setPassword(shard, role, verifier));
    }

    /** Guards its copies of the reference tables, and commits on both sessions, unless the last check fails. */
    public void commit(Runnable lastCheck) {
        shard.execute(GUARD, home.value(TABLES.formatted("TRUE")));
        Installer.outdateSnapshots(home);
        lastCheck.run();
        shard.script("COMMIT");
        home.script("COMMIT");
    }

    private void requireRoom() {
        if (home.isTrue("EXISTS (SELECT FROM drover.shard WHERE name = ?)", name)) {
            throw SqlError.of(SqlState.DUPLICATE_OBJECT, "shard \"" + name + "\" already exists");
        }
        String server = "SELECT extract(epoch FROM pg_postmaster_start_time())";
        if (home.value(server).equals(shard.value(server))
                || home.isTrue("(?, ?) IN (SELECT host, port FROM drover.shard)", address.host(), address.port())) {
            throw SqlError.refusal(
                    "add shard " + name,
                    "It is on another shard's server, where each role would be created twice.",
                    "Give each shard a PostgreSQL server of its own.");
        }
    }

    /** The lines that the others lack, under a title; empty if there are none. */
    public static String only(String title, List<String> lines, List<String> others) {
        Set<String> only = new TreeSet<>(lines);
        only.removeAll(Set.copyOf(others));
        return only.isEmpty() ? "" : title + ":\n" + listed(List.copyOf(only)) + "\n";
    }

    private static String listed(List<String> lines) {
        int more = lines.size() - DIFFERENCES_SHOWN;
        return lines.stream().limit(DIFFERENCES_SHOWN).collect(Collectors.joining("\n    ", "    ", ""))
                + (more > 0 ? "\n    and " + more + " more" : "");
    }
}
