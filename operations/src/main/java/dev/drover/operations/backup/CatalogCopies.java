package dev.drover.operations.backup;

import dev.drover.operations.Member;
import dev.drover.operations.Routine;
import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps an image of the catalog and of the roles on each of the other shards. */
public final class CatalogCopies {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogCopies.class);
    private static final Duration PERIOD = Duration.ofSeconds(30);
    /** A migration publishes an epoch for each of its statements. */
    private static final Duration REST = Duration.ofMillis(500);

    private static final int ANSWER_LIMIT_MILLIS = 10_000;

    private final DatabaseUrl catalog;
    private final Map<Member, String> sent = new HashMap<>();

    private CatalogCopies(DatabaseUrl catalog) {
        this.catalog = catalog;
    }

    public static Routine start(DatabaseUrl catalog) {
        return Routine.start(catalog, "drover_epoch", PERIOD, new CatalogCopies(catalog)::send);
    }

    private void send(AdminSession home) {
        home.script("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = '1s'");
        List<Member> members = Member.all(catalog, home);
        if (members.size() == 1) {
            home.script("COMMIT");
            return;
        }
        String image = "{\"image\": " + home.value("SELECT drover.export_image(false)") + ", \"roles\": "
                + Images.roles(home) + "}";
        long epoch = home.number("SELECT epoch FROM drover.cluster");
        String takenAt = home.value("SELECT now()");
        home.script("COMMIT");
        sent.keySet().retainAll(members);
        for (Member member : members.subList(1, members.size())) {
            if (!image.equals(sent.get(member))) {
                send(member, image, epoch, takenAt);
            }
        }
        LockSupport.parkNanos(REST.toNanos());
    }

    /** A catalog that has been damaged or has gone back in time must not replace a good copy. */
    private void send(Member member, String image, long epoch, String takenAt) {
        try (AdminSession shard = AdminSession.open(member.url(), ANSWER_LIMIT_MILLIS)) {
            Images.stage(shard, image);
            shard.execute("""
                    INSERT INTO drover.catalog_copy AS c SELECT true, ?, ?::timestamptz, image FROM pg_temp.staged
                    WHERE NOT EXISTS (
                        SELECT keyspace_id::text, part FROM drover.guarded_table, unnest('{slot_range,placed_table}'::text[]) part
                        EXCEPT SELECT json_array_elements(image -> 'image' -> 'tables' -> part) ->> 'keyspace_id', part
                        FROM unnest('{slot_range,placed_table}'::text[]) part)
                    ON CONFLICT (only_row) DO UPDATE SET (epoch, taken_at, image) = (excluded.epoch, excluded.taken_at, excluded.image)
                    WHERE (c.epoch, c.taken_at) < (excluded.epoch, excluded.taken_at)""", epoch, takenAt);
            sent.put(member, image);
        } catch (SqlError e) {
            LOG.debug("Shard {} will get its copy of the catalog later: {}", member.name(), e.getMessage());
        }
    }
}
