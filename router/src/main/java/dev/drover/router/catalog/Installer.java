package dev.drover.router.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Quote;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ScramVerifier;
import dev.drover.router.login.ShardAddress;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Makes a database the home shard, or a further shard. Each blocks, and fails with a {@link SqlError}. */
public final class Installer {
    /** The layout of schema {@code drover} that this version reads and writes. */
    public static final int FORMAT = 1;

    /** What init and dev call the home shard. */
    public static final String HOME_NAME = "s1";

    static final int HOME_ID = 0;
    private static final int DIFFERENCES_SHOWN = 10;
    private static final String LOCK_WAIT = "SET lock_timeout = '60s'";
    private static final String HAS_SCHEMA = "to_regnamespace('drover') IS NOT NULL";

    private Installer() {}

    public static boolean isInstalled(DatabaseUrl url) {
        try (AdminSession session = AdminSession.open(url, 0)) {
            return session.isTrue(HAS_SCHEMA);
        }
    }

    /** Installs the catalog in one transaction. The URL's own login can then log in to routers. */
    public static void install(DatabaseUrl url, String shardName) {
        try (AdminSession home = AdminSession.open(url, 0)) {
            home.script("BEGIN");
            runScripts(home, url.address(), HOME_ID, shardName);
            home.execute("INSERT INTO drover.cluster (format) VALUES (?)", FORMAT);
            insertShard(home, HOME_ID, shardName, url.address());
            if (url.password() != null) {
                String verifier = ScramVerifier.of(url.password()).format();
                setPassword(home, url.role(), verifier);
                home.execute("SELECT drover.set_verifier(?::name, ?)", url.role(), verifier);
            }
            home.script("COMMIT");
        }
    }

    /** Adds a database that has the home shard's relations, and no rows. It owns no slot yet. */
    public static void addShard(DatabaseUrl homeUrl, String name, ShardAddress address) {
        addShard(homeUrl, name, address, ShardContents.NONE);
    }

    /** Adds a database, filling it on the way. Meanwhile no DDL passes through a router. */
    public static void addShard(DatabaseUrl homeUrl, String name, ShardAddress address, ShardContents contents) {
        try (AdminSession home = AdminSession.open(homeUrl, 0);
                AdminSession shard = AdminSession.open(homeUrl.at(address), 0);
                AdminPool pool = new AdminPool(homeUrl)) {
            requireFormat(home);
            home.script(LOCK_WAIT + "; BEGIN; LOCK drover.schema_lock IN EXCLUSIVE MODE");
            requireRoom(home, shard, name, address);
            int id = (int) home.number("SELECT nextval(pg_get_serial_sequence('drover.shard', 'id'))");
            insertShard(home, id, name, address);
            home.execute("SELECT drover.check_tables(ARRAY(SELECT relation FROM drover.placed_table), true)");
            shard.script("BEGIN");
            runScripts(shard, address, id, name);
            shard.execute(
                    "UPDATE drover.seal_key SET secret = decode(?, 'hex')",
                    home.value("SELECT encode(secret, 'hex') FROM drover.seal_key"));
            shard.script("COMMIT");
            try {
                contents.copySchema();
                requireSameRelations(home, shard, name);
                fitIn(home, shard, name, contents);
            } catch (RuntimeException e) {
                shard.script("ROLLBACK");
                removeFrom(shard);
                throw e;
            }
            // A writer whose snapshot lacks the new shard fails on this row, and so can't leave its copies behind.
            home.execute("UPDATE drover.shard SET port = port WHERE id = ?", HOME_ID);
            home.script("COMMIT");
            new Epochs(pool).publish();
        }
    }

    /** Takes schema {@code drover} and its triggers out of a database that did not become a shard after all. */
    public static void removeFrom(AdminSession database) {
        database.script("DROP SCHEMA drover CASCADE");
    }

    private static String listed(List<String> names) {
        String shown = names.stream().limit(DIFFERENCES_SHOWN).collect(Collectors.joining(", "));
        int more = names.size() - DIFFERENCES_SHOWN;
        return names.isEmpty() ? "nothing" : more > 0 ? shown + " and " + more + " more" : shown;
    }

    /** Refuses a new shard unless the lines that describe its schema are those that describe the home shard's. */
    public static void requireSameSchema(String name, List<String> atHome, List<String> onShard) {
        String differences = only("Only on the home shard", atHome, onShard) + only("Only on " + name, onShard, atHome);
        if (!differences.isEmpty()) {
            throw SqlError.refusal(
                    "add shard " + name + ", whose schema isn't the home shard's",
                    differences.strip(),
                    "Make the two equal, or give \"drover shard add\" an empty database.");
        }
    }

    private static String only(String title, List<String> lines, List<String> others) {
        Set<String> only = new TreeSet<>(lines);
        only.removeAll(Set.copyOf(others));
        String shown = only.stream().limit(DIFFERENCES_SHOWN).collect(Collectors.joining("\n    "));
        int more = only.size() - DIFFERENCES_SHOWN;
        return only.isEmpty() ? "" : title + ":\n    " + shown + (more > 0 ? "\n    and " + more + " more\n" : "\n");
    }

    private static void requireRoom(AdminSession home, AdminSession shard, String name, ShardAddress address) {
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
        List<String> distributed =
                home.column("SELECT table_name::text FROM drover.tables WHERE kind = 'distributed' ORDER BY 1");
        if (!distributed.isEmpty()) {
            throw SqlError.refusal(
                    "add a shard to a cluster that has distributed tables",
                    "It has " + listed(distributed) + ".",
                    "Add all shards before you distribute tables.");
        }
    }

    private static void requireSameRelations(AdminSession home, AdminSession shard, String name) {
        String outline =
                "SELECT format('%s (%s)', relation, columns) FROM drover.outline WHERE relkind NOT IN ('i', 'I')";
        requireSameSchema(name, home.column(outline), shard.column(outline));
    }

    private static void fitIn(AdminSession home, AdminSession shard, String name, ShardContents contents) {
        shard.script("BEGIN");
        List<String> filled = shard.column(
                "SELECT relation FROM drover.outline WHERE CASE relkind WHEN 'r' THEN drover.has_rows(oid) END ORDER BY 1");
        if (!filled.isEmpty()) {
            throw SqlError.refusal(
                    "add shard " + name + ", which holds rows",
                    "They are in " + listed(filled) + ".",
                    "Copy the schema alone.");
        }
        List<String> references = home.column(
                "SELECT o.relation FROM drover.outline o JOIN drover.placed_table p ON p.relation = o.oid WHERE relkind = 'r'");
        contents.copyRows(references, shard);
        shard.execute("SELECT drover.guard_table(oid, 'local', NULL, NULL) FROM drover.outline WHERE relkind = 'r'");
        for (String table : references) {
            shard.execute("SELECT drover.guard_table(?::regclass, 'reference', NULL, NULL)", table);
            shard.execute("SELECT drover.attach_reference(?::regclass, 'copy')", table);
        }
        Roster.read(home).verifiers().forEach((role, verifier) -> setPassword(shard, role, verifier));
        shard.script("COMMIT");
    }

    private static void setPassword(AdminSession session, String role, String verifier) {
        session.script("ALTER ROLE " + Quote.identifier(role) + " PASSWORD " + Quote.literal(verifier));
    }

    private static void insertShard(AdminSession home, int id, String name, ShardAddress address) {
        home.execute(
                "INSERT INTO drover.shard VALUES (?, ?, ?, ?, ?, ?, ?)",
                id,
                name,
                address.host(),
                address.port(),
                address.database(),
                address.sslMode().keyword(),
                address.sslRootCert());
    }

    static void requireFormat(AdminSession home) {
        if (!home.isTrue("to_regclass('drover.cluster') IS NOT NULL")) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "this database has no Drover catalog")
                    .with(
                            SqlError.HINT,
                            "Give the home shard's URL, or make this the home shard with \"drover init\".");
        }
        long format = home.number("SELECT format FROM drover.cluster");
        if (format != FORMAT) {
            throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "the catalog has format " + format + ", and this version of Drover reads format " + FORMAT)
                    .with(SqlError.HINT, "Run the version of Drover that installed the catalog.");
        }
    }

    private static void runScripts(AdminSession session, ShardAddress address, int id, String name) {
        if (session.isTrue(HAS_SCHEMA)) {
            throw SqlError.of(SqlState.DUPLICATE_OBJECT, address + " already has schema drover")
                    .with(SqlError.HINT, "It belongs to a cluster already, or did once.");
        }
        if (!session.isTrue("getdatabaseencoding() = 'UTF8'")) {
            throw SqlError.refusal(
                    "use " + address, "Its encoding isn't UTF8.", "Use a database with ENCODING 'UTF8'.");
        }
        session.script(resource("defaults_off.sql"));
        List<String> lines = resource("scripts.txt").lines().toList();
        for (int i = 0; i < lines.size(); i++) {
            String[] placeAndPath = lines.get(i).strip().split(" +", 2);
            if (placeAndPath[0].equals("every") || (placeAndPath[0].equals("home") && id == HOME_ID)) {
                session.wholeScript(resource(placeAndPath[1]));
            }
            if (i == 0) {
                session.execute("INSERT INTO drover.this_shard (shard_id, name) VALUES (?, ?)", id, name);
            }
        }
        session.script(resource("defaults_on.sql"));
    }

    private static String resource(String path) {
        try (InputStream in = Objects.requireNonNull(Installer.class.getResourceAsStream(path), path)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
