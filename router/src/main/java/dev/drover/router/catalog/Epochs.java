package dev.drover.router.catalog;

import dev.drover.planner.SqlError;
import java.time.Duration;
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
    /** For a router that renews its lease and yet doesn't catch up. */
    private static final Duration ACKNOWLEDGEMENT_LIMIT = Duration.ofSeconds(60);

    private static final Duration FIRST_PAUSE = Duration.ofMillis(1);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(25);

    private final AdminPool pool;

    Epochs(AdminPool pool) {
        this.pool = pool;
    }

    /** When this returns, no router plans with anything older than what was committed before the call. */
    public void publish() {
        awaitRouters(pool.atHome(home -> home.number("SELECT drover.publish()")));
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

    private void awaitRouters(long epoch) {
        await(
                ACKNOWLEDGEMENT_LIMIT,
                () -> routers("epoch < " + epoch + " AND NOT lapsed").isEmpty());
        expel(routers("epoch < " + epoch), epoch);
    }

    /** A frozen router's open DDL would otherwise hold everyone's statements back for ever. */
    void expelLapsed(long epoch) {
        expel(routers("lapsed"), epoch);
    }

    private List<String> routers(String condition) {
        return pool.atHome(home -> home.column("SELECT id FROM drover.router_lease WHERE " + condition));
    }

    /** Each shard first bars new connections of routers behind the epoch, and only then looks for the old ones. */
    private void expel(List<String> routers, long epoch) {
        if (routers.isEmpty()) {
            return;
        }
        LOG.warn("Ending the connections of routers {}, which have stopped answering", routers);
        for (Roster.Member shard : pool.atHome(Roster::read).shards()) {
            if (shard.id() == Installer.HOME_ID) {
                pool.runAtHome(session -> expelFrom(session, routers, epoch));
            } else {
                try {
                    pool.run(shard.address(), session -> expelFrom(session, routers, epoch));
                } catch (SqlError e) {
                    LOG.warn("Can't end their connections to shard {}: {}", shard.name(), e.getMessage());
                }
            }
        }
        routers.forEach(id -> pool.runAtHome(home -> home.execute(
                "DELETE FROM drover.router WHERE id IN"
                        + " (SELECT id FROM drover.router_lease WHERE id = ?::uuid AND (lapsed OR epoch < ?))",
                id,
                epoch)));
    }

    private static void expelFrom(AdminSession shard, List<String> routers, long epoch) {
        shard.execute("UPDATE drover.this_shard SET epoch = greatest(epoch, ?)", epoch);
        for (String id : routers) {
            long spared = shard.number("SELECT drover.end_backends(?::uuid)", id);
            if (spared > 0) {
                LOG.warn(
                        "{} connections of router {} stay open: the admin needs pg_read_all_stats and"
                                + " pg_signal_backend to end them, and only a superuser can end a superuser's",
                        spared,
                        id);
            }
        }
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
