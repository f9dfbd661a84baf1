package dev.drover.acceptance.move;

import dev.drover.acceptance.harness.Endpoint;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** What moves make, and must take away when they end. */
public final class Leftovers {
    private static final String ON_A_SHARD = """
            SELECT 'publication ' || pubname FROM pg_publication WHERE pubname ~ '^drover'
            UNION ALL SELECT 'subscription ' || subname FROM pg_subscription
            UNION ALL SELECT 'slot ' || slot_name FROM pg_replication_slots
            UNION ALL SELECT 'origin ' || roname FROM pg_replication_origin
            UNION ALL SELECT 'index ' || relname FROM pg_class WHERE relname ~ '^drover_identity'
            UNION ALL SELECT 'trigger on ' || tgrelid::regclass FROM pg_trigger WHERE tgname = 'drover_stream'
            UNION ALL SELECT 'identity of ' || relation FROM drover.lent_identity
            UNION ALL SELECT 'marker ' || token FROM drover.move_marker
            UNION ALL SELECT 'gate ' || id FROM drover.moving_slots
            UNION ALL SELECT 'rows of ' || t FROM drover.guarded_keyspace k, drover.moving_tables(k.id) t
                      WHERE drover.has_rows(t, 'NOT ' || drover.rows_in(t, owned))""";

    private Leftovers() {}

    /** The home shard comes first in the list. */
    public static List<String> on(List<Endpoint> shards) throws SQLException {
        List<String> left = new ArrayList<>(
                shards.getFirst()
                        .column(
                                "SELECT 'transit ' || id FROM drover.transit UNION SELECT 'cutover ' || unnest(undecided) FROM drover.cutover"));
        for (int i = 0; i < shards.size(); i++) {
            for (String thing : shards.get(i).column(ON_A_SHARD)) {
                left.add(thing + " on s" + (i + 1));
            }
        }
        return left;
    }
}
