package dev.drover.router.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.commit.Ticker;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a shard a new range of a sequence before it has spent its own. Any number of routers may do so at once. */
public final class IdRefills implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(IdRefills.class);
    private static final Duration EVERY = Duration.ofSeconds(5);
    private static final int TIMEOUT_MILLIS = 10_000;
    /** Inserts queue behind the change, which waits for the transactions that have drawn on the sequence. */
    private static final String BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '500ms'";

    private final Catalog catalog;
    private final Set<String> reported = new HashSet<>();
    private final Ticker ticker;

    public IdRefills(Catalog catalog) {
        this.catalog = catalog;
        ticker = new Ticker("drover-id-refills", EVERY, this::round);
    }

    private void round() {
        ShardMap map = catalog.current().map();
        if (map.shards().size() == 1) {
            return;
        }
        String[] divided = look(map.home(), "SELECT drover.qualified_name(sequence) FROM drover.divided_sequence")
                .toArray(String[]::new);
        for (Shard shard : divided.length == 0 ? List.<Shard>of() : map.shards()) {
            for (String sequence : look(shard, "SELECT drover.nearly_spent(?)", (Object) divided)) {
                refill(map.home(), shard, sequence);
            }
        }
    }

    private List<String> look(Shard shard, String sql, Object... arguments) {
        try {
            return catalog.administer(shard, sql, arguments);
        } catch (SqlError e) {
            LOG.debug("Can't look at the sequences of shard {}: {}", shard.name(), e.getMessage());
            return List.of();
        }
    }

    /** The range is recorded before it is used, so a crash in between only wastes it. */
    private void refill(Shard homeShard, Shard shard, String sequence) {
        String subject = "sequence " + sequence + " on shard " + shard.name();
        try (AdminSession there = AdminSession.open(() -> catalog.connect(shard), TIMEOUT_MILLIS);
                AdminSession home = AdminSession.open(() -> catalog.connect(homeShard), TIMEOUT_MILLIS)) {
            there.script(BEGIN);
            there.execute("SELECT drover.hold_sequence(?::regclass)", sequence);
            if (there.column("SELECT drover.nearly_spent(ARRAY[?])", sequence).isEmpty()) {
                return;
            }
            home.script(BEGIN + "; SET LOCAL synchronous_commit = on");
            String orders = home.value("SELECT drover.next_range(?::regclass, ?)", sequence, shard.id());
            home.script("COMMIT");
            there.execute("SELECT drover.confine_sequences(?::json)", orders);
            there.script("COMMIT");
            reported.remove(subject);
            LOG.info("Gave a new range to {}", subject);
        } catch (SqlError e) {
            if (reported.add(subject)) {
                LOG.warn("Can't yet give a new range to {}, which has little left: {}", subject, e.getMessage());
            }
        }
    }

    @Override
    public void close() {
        ticker.close();
    }
}
