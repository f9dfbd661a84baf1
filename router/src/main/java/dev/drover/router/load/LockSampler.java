package dev.drover.router.load;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.route.SoleKey;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Estimates the time that keys wait for row locks, by asking shards now and then which slow statements do. */
public final class LockSampler implements AutoCloseable {
    /** A quicker statement isn't worth the question. */
    public static final Duration SUSPECT_AFTER = Duration.ofMillis(2);

    private static final Logger LOG = LoggerFactory.getLogger(LockSampler.class);
    private static final int ANSWER_LIMIT_MILLIS = 1_000;
    private static final String WAITING = """
            SELECT pid FROM pg_stat_get_activity(NULL)
            WHERE pid = ANY (?) AND wait_event_type = 'Lock' AND wait_event IN ('tuple', 'transactionid')""";

    /** A keyed statement that is running on a shard, and the OID of the table that it writes or locks. */
    public record Suspect(Shard shard, int pid, SoleKey key, int table) {}

    private final Function<Shard, DatabaseUrl> urls;
    private final Map<Shard, AdminSession> sessions = new HashMap<>();

    LockSampler(Function<Shard, DatabaseUrl> urls) {
        this.urls = urls;
    }

    /** Each suspect that waits now is taken to have waited for the whole time since the last sample. */
    void sample(List<Suspect> suspects, long nanos, Tally into) {
        suspects.stream().collect(Collectors.groupingBy(Suspect::shard)).forEach((shard, there) -> {
            Set<String> waiting = waiting(shard, there);
            there.stream()
                    .filter(suspect -> waiting.contains(Integer.toString(suspect.pid())))
                    .forEach(suspect -> into.addLockWait(shard, suspect.key(), suspect.table(), nanos));
        });
    }

    private Set<String> waiting(Shard shard, List<Suspect> suspects) {
        try {
            AdminSession session = sessions.computeIfAbsent(
                    shard, absent -> AdminSession.open(urls.apply(shard), ANSWER_LIMIT_MILLIS));
            int[] pids = suspects.stream().mapToInt(Suspect::pid).toArray();
            return Set.copyOf(session.column(WAITING, (Object) pids));
        } catch (SqlError e) {
            LOG.debug("Could not sample lock waits on shard {}: {}", shard.name(), e.getMessage());
            AdminSession broken = sessions.remove(shard);
            if (broken != null) {
                broken.abort();
            }
            return Set.of();
        }
    }

    /** Lets go of the connections. The next sample opens those that it needs. */
    @Override
    public void close() {
        sessions.values().forEach(AdminSession::abort);
        sessions.clear();
    }
}
