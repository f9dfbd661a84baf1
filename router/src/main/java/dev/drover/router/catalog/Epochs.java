package dev.drover.router.catalog;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Publishes an epoch, and waits until every router has acknowledged it or has had its connections ended. */
public final class Epochs {
    private static final Logger LOG = LoggerFactory.getLogger(Epochs.class);
    /** Any router that is still behind has lost its lease well before this. */
    private static final Duration ACKNOWLEDGEMENT_LIMIT = Duration.ofSeconds(60);

    private static final Duration FIRST_PAUSE = Duration.ofMillis(1);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(25);

    private record Ended(int spared, String receipt) {}

    private final AdminPool pool;

    Epochs(AdminPool pool) {
        this.pool = pool;
    }

    /** When this returns, no router plans with anything older than what was committed before the call. */
    public void publish() {
        awaitRouters(pool.atHome(home -> home.number("SELECT drover.publish()")));
    }

    /** The same after a transaction that made these announcements, and changed no other definitions than these. */
    public void publish(Changes changes, List<Long> announced) {
        awaitRouters(pool.atHome(home ->
                home.number("SELECT drover.publish_change(" + changes.sql() + ", ARRAY" + announced + "::int8[])")));
    }

    /**
     * Has every router hold back new statements on the relations, until the transaction on the home shard ends.
     *
     * @return the epoch that says so
     */
    public long announce(String transactionId, Collection<Integer> relations) {
        String oids = relations.stream().map(Integer::toUnsignedString).collect(Collectors.joining(",", "{", "}"));
        long epoch = pool.atHome(home -> home.number("SELECT drover.announce(?::xid8, ?::oid[])", transactionId, oids));
        awaitRouters(epoch);
        return epoch;
    }

    /** Whether, within the limit, every router's older statements on the announced relations have ended. */
    public boolean awaitDrained(long announcement, Duration limit) {
        return await(
                limit,
                () -> pool.atHome(home ->
                        home.isTrue("NOT EXISTS (SELECT FROM drover.router WHERE ? <> ALL (drained))", announcement)));
    }

    /** A router that joins later reads the epoch anyway. */
    private void awaitRouters(long epoch) {
        String since = pool.atHome(home -> home.value("SELECT clock_timestamp()"));
        BooleanSupplier onlyLapsedAreBehind = () -> pool.atHome(home -> home.isTrue(
                "NOT EXISTS (SELECT FROM drover.router_lease WHERE epoch < ? AND started_at <= ?::timestamptz AND NOT lapsed)",
                epoch,
                since));
        // One that wakes up in between is not expelled, and must be waited for after all.
        await(ACKNOWLEDGEMENT_LIMIT, () -> {
            if (!onlyLapsedAreBehind.getAsBoolean()) {
                return false;
            }
            expelLapsed();
            return onlyLapsedAreBehind.getAsBoolean();
        });
    }

    /**
     * Each shard first bars new connections of the routers whose leases have lapsed, and only then ends the old ones.
     * The shards act on the home shard's sealed order, so this router's own role needs no right to it.
     */
    void expelLapsed() {
        for (String order : pool.atHome(home -> home.column("SELECT drover.order_expulsion()"))) {
            List<String> receipts = new ArrayList<>();
            for (Roster.Member shard : pool.atHome(pool::roster).shards()) {
                if (shard.id() == Shard.HOME_ID) {
                    receipts.add(pool.atHome(session -> expelFrom(session, order)));
                } else {
                    try {
                        receipts.add(pool.call(shard.address(), session -> expelFrom(session, order)));
                    } catch (SqlError e) {
                        LOG.warn("Can't end silent routers' connections to shard {}: {}", shard.name(), e.getMessage());
                    }
                }
            }
            pool.atHome(home ->
                            home.column("SELECT drover.finish_expulsion(?, ?)", order, receipts.toArray(String[]::new)))
                    .forEach(id -> LOG.warn("Ended the connections of router {}, which had stopped answering", id));
        }
    }

    private static String expelFrom(AdminSession shard, String order) {
        shard.execute("SELECT drover.bar_routers(?)", order);
        Ended ended = shard.json(Ended.class, "SELECT drover.end_backends(?)", order);
        if (ended.spared() > 0) {
            LOG.warn(
                    "{} connections of silent routers stay open: the admin needs pg_read_all_stats and"
                            + " pg_signal_backend to end them, and only a superuser can end a superuser's",
                    ended.spared());
        }
        return ended.receipt();
    }

    private static boolean await(Duration limit, BooleanSupplier condition) {
        long deadline = System.nanoTime() + limit.toNanos();
        long pause = FIRST_PAUSE.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            LockSupport.parkNanos(pause);
            pause = Math.min(pause * 3 / 2, LONGEST_PAUSE.toNanos());
        }
        return true;
    }
}
