package dev.drover.router.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Quote;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ScramVerifier;
import dev.drover.router.login.ShardAddress;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;

/** Makes a database the home shard, or a further shard. Each blocks, and fails with a {@link SqlError}. */
public final class Installer {
    /** The layout of schema {@code drover} that this version reads and writes. */
    public static final int FORMAT = 1;

    /** What init and dev call the home shard. */
    public static final String HOME_NAME = "s1";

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
            runScripts(home, url.address(), Shard.HOME_ID, shardName);
            home.execute("INSERT INTO drover.cluster (format) VALUES (?)", FORMAT);
            insertShard(home, Shard.HOME_ID, shardName, url.address());
            if (url.password() != null) {
                String verifier = ScramVerifier.of(url.password()).format();
                setPassword(home, url.role(), verifier);
                home.execute("SELECT drover.set_verifier(?::name, ?)", url.role(), verifier);
            }
            home.script("COMMIT");
        }
    }

    /** Adds a database to a cluster that has no tables yet. It owns no slot. */
    public static void addShard(DatabaseUrl homeUrl, String name, ShardAddress address) {
        try (AdminSession home = AdminSession.open(homeUrl, 0);
                AdminSession shard = AdminSession.open(homeUrl.at(address), 0);
                Publisher publisher = new Publisher(homeUrl)) {
            NewShard added = new NewShard(home, shard, name, address);
            home.script(LOCK_WAIT + "; BEGIN; LOCK drover.schema_lock IN EXCLUSIVE MODE");
            if (home.isTrue("EXISTS (SELECT FROM drover.placed_table)")) {
                throw SqlError.refusal(
                        "add a shard without copying to it",
                        "The cluster has distributed or reference tables.",
                        "Use \"drover shard add\".");
            }
            shard.script("BEGIN");
            added.install();
            added.requireEmptyTables();
            added.guardTables();
            added.enrol();
            added.commit(() -> {});
            publisher.epochs().publish();
        }
    }

    /** Takes Drover out of a database that is no shard any more, or did not become one after all. */
    public static void removeFrom(AdminSession database) {
        database.execute("SELECT drover.retire()");
    }

    /** Makes DDL and writers of reference tables fail if their snapshots show the shards as they were until now. */
    public static void outdateSnapshots(AdminSession home) {
        home.execute("UPDATE drover.shard SET port = port WHERE id = ?", Shard.HOME_ID);
    }

    static void setPassword(AdminSession session, String role, String verifier) {
        session.script("ALTER ROLE " + Quote.identifier(role) + " PASSWORD " + Quote.literal(verifier));
    }

    static void insertShard(AdminSession home, int id, String name, ShardAddress address) {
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

    public static void requireFormat(AdminSession home) {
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

    static void runScripts(AdminSession session, ShardAddress address, int id, String name) {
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
            if (placeAndPath[0].equals("every") || (placeAndPath[0].equals("home") && id == Shard.HOME_ID)) {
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
