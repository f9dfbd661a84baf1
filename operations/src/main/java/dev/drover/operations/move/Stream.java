package dev.drover.operations.move;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** The logical replication of a move's rows in one direction: a publication, a slot and a subscription of one name. */
record Stream(Run run, String name, Side from, Side to) {
    static final Duration FOREVER = Duration.ofDays(365);
    private static final long FIRST_POLL_NANOS = 100_000;
    private static final long LONGEST_POLL_NANOS = 50_000_000;
    private static final long HEALTH_PERIOD_NANOS = 250_000_000;
    private static final int MOST_ERRORS = 3;

    /** Returns the digest of the tables that it has published. */
    String publish() {
        Move move = run.move();
        return from.session()
                .value(
                        "SELECT drover.publish_stream(?, ?, ?, ?::int4multirange)",
                        name,
                        move.id(),
                        move.keyspaceId(),
                        move.slots());
    }

    /** The subscription waits, disabled, for its slot. Making it early proves that one shard can reach the other. */
    void subscribe() {
        String login = connectionString();
        AdminSession subscriber = to.session();
        subscriber.script("BEGIN");
        subscriber.insertUnseen("drover.stream_login", login);
        try {
            subscriber.execute("SELECT drover.subscribe(?, ?)", name, run.move().keyspaceId());
        } catch (SqlError e) {
            throw e.with(
                    SqlError.MESSAGE,
                    "shard " + to.name() + " could not subscribe to shard " + from.name() + ": " + e.getMessage());
        }
        subscriber.script("COMMIT");
    }

    /** The slot under which changes gather until the stream's own is ready. */
    String newSlot() {
        return name + "_new";
    }

    /** Unlike advancing a slot, copying one saves its position, which a crash then can't set back. */
    void keepNewSlot() {
        from.session()
                .execute(
                        "SELECT pg_copy_logical_replication_slot(?::name, ?::name, false)"
                                + " WHERE NOT EXISTS (SELECT FROM drover.stream_slot WHERE slot_name = ?)",
                        newSlot(),
                        name,
                        name);
    }

    void enable() {
        if (to.session().isTrue("(SELECT NOT enabled FROM drover.stream_subscription WHERE stream = ?)", name)) {
            to.session().script("ALTER SUBSCRIPTION " + name + " ENABLE");
        }
    }

    void unsubscribe() {
        to.session().execute("SELECT drover.unsubscribe(?)", name);
    }

    void dropSlots() {
        from.session().execute("SELECT drover.drop_slots(?)", name);
    }

    /** A cutover can wait long for a shard that is down, and can be settled without the slot. */
    void shedExcessWal() {
        try {
            if (from.session()
                    .isTrue(
                            "EXISTS (SELECT FROM drover.stream_slot WHERE stream = ? AND kept_bytes > ?)",
                            name,
                            run.move().maxWalBytes())) {
                dropSlots();
            }
        } catch (SqlError e) {
            run.sessions().requireRunning();
        }
    }

    void unpublish() {
        dropSlots();
        if (from.session().isTrue("drover.empty_publication(?)", name)) {
            awaitStartingStatements();
        }
        from.session().script("DROP PUBLICATION IF EXISTS " + name);
    }

    /** A statement reads its table's publications as it starts, so one that is waiting or has run long is past that. */
    private void awaitStartingStatements() {
        String emptiedAt = from.session().value("SELECT clock_timestamp()");
        while (from.session().isTrue("""
                EXISTS (SELECT FROM pg_stat_activity
                        WHERE datname = current_database() AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Lock'
                          AND backend_type = 'client backend' AND query_start BETWEEN now() - interval '1 s' AND ?::timestamptz)""", emptiedAt)) {
            run.sessions().sleep(Duration.ofMillis(10));
        }
    }

    /** Whether a marker that is sent now arrives within the limit. */
    boolean carriesWithin(Duration limit) {
        String token = "trial " + UUID.randomUUID();
        from.session().execute("SELECT drover.send_marker(?, ?)", name, token);
        return awaitArrival(limit, () -> hasArrived(token));
    }

    boolean hasArrived(String token) {
        return to.session()
                .isTrue("EXISTS (SELECT FROM drover.move_marker WHERE (stream, token) = (?, ?))", name, token);
    }

    /** Polls closely at first, as writers may be waiting. Fails if the stream turns out to be broken. */
    boolean awaitArrival(Duration limit, BooleanSupplier arrived) {
        long start = System.nanoTime();
        long checked = start;
        Health earlier = null;
        while (!arrived.getAsBoolean()) {
            long now = System.nanoTime();
            if (now - start > limit.toNanos()) {
                return false;
            } else if (now - checked > HEALTH_PERIOD_NANOS) {
                checked = now;
                Health health = requireIntact();
                if (earlier == null || !earlier.position().equals(health.position())) {
                    earlier = health;
                } else if (health.errors() - earlier.errors() >= MOST_ERRORS) {
                    throw new Spoilt("shard " + to.name() + " could not apply a change (its log says why)");
                }
            }
            run.sessions()
                    .sleep(Duration.ofNanos(Math.clamp((now - start) / 20, FIRST_POLL_NANOS, LONGEST_POLL_NANOS)));
        }
        return true;
    }

    record Health(String position, long errors) {}

    Health requireIntact() {
        List<String> position = from.session()
                .column(
                        "SELECT confirmed_flush_lsn FROM drover.stream_slot WHERE slot_name = ? AND lost IS NOT TRUE",
                        name);
        List<String> errors =
                to.session().column("SELECT errors FROM drover.stream_subscription WHERE stream = ? AND enabled", name);
        if (position.isEmpty()) {
            throw lostSlot();
        } else if (errors.isEmpty()) {
            throw new Spoilt("the subscription on shard " + to.name() + " was dropped or disabled");
        }
        return new Health(position.getFirst(), Long.parseLong(errors.getFirst()));
    }

    Spoilt lostSlot() {
        return new Spoilt("the replication slot on shard " + from.name() + " was lost");
    }

    private String connectionString() {
        DatabaseUrl url = run.sessions().listed(from.id());
        ShardAddress address = url.address();
        Map<String, String> parts = new LinkedHashMap<>();
        parts.put("host", address.host());
        parts.put("port", Integer.toString(address.port()));
        parts.put("dbname", address.database());
        parts.put("user", url.role());
        parts.put("sslmode", address.sslMode().keyword());
        parts.put("connect_timeout", "10");
        if (address.sslRootCert() != null) {
            parts.put("sslrootcert", address.sslRootCert());
        }
        if (url.password() != null) {
            parts.put("password", url.password());
        }
        return parts.entrySet().stream()
                .map(part -> part.getKey() + "='"
                        + part.getValue().replace("\\", "\\\\").replace("'", "\\'") + "'")
                .collect(Collectors.joining(" "));
    }
}
