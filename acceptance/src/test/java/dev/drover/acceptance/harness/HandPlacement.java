package dev.drover.acceptance.harness;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.GuardedKeyspace;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import java.util.Objects;

/**
 * Gives keys and ranges new slots on three shards, and moves those with {@link HandMove}.
 *
 * @param inMoves whether the moves are left in each of their phases by turns, or brought to their end
 */
public record HandPlacement(TestCluster cluster, boolean inMoves) {
    private static final int SHARDS = 3;

    public void isolate(String table, String... keys) throws Exception {
        for (String key : keys) {
            change(table, "drover.isolate_key(id, $key$" + key + "$key$)");
        }
        scatter(table, "SELECT slot FROM drover.placed_keys WHERE keyspace_id = " + keyspace(table));
    }

    /** The columns are given as an array's text. */
    public void split(String table, String key, String columns) throws Exception {
        change(table, "drover.choose_split_columns(id, '" + columns + "'), drover.give_slots(id, '" + key + "', 5)");
        scatter(
                table,
                "SELECT slot FROM drover.placed_keys WHERE key = '" + key + "' AND keyspace_id = " + keyspace(table));
    }

    /** Distributes a table of its own keyspace anew, by ranges. */
    public void range(String table, String column, String bounds) throws Exception {
        cluster.router()
                .execute(
                        "SELECT undistribute_table('" + table + "')",
                        "SELECT create_distributed_table('%s', '%s', 'range', split_at => '%s')"
                                .formatted(table, column, bounds));
        scatter(table, "SELECT slot FROM drover.ranges WHERE keyspace_id = " + keyspace(table));
    }

    private int keyspace(String table) throws Exception {
        return Integer.parseInt(Objects.requireNonNull(
                cluster.shard(0).value("SELECT id FROM drover.keyspace_of_table('" + table + "')")));
    }

    private void change(String table, String calls) throws Exception {
        cluster.shard(0).execute("SELECT " + calls + " FROM drover.keyspace_of_table('" + table + "')");
    }

    private void scatter(String table, String slotsQuery) throws Exception {
        try (AdminSession home = open(0)) {
            GuardedKeyspace keyspace = GuardedKeyspace.read(home, keyspace(table));
            for (int shard = 0; shard < SHARDS; shard++) {
                try (AdminSession session = open(shard)) {
                    keyspace.renew(session, 30_000);
                }
            }
            List<String> slots = home.column(slotsQuery + " ORDER BY slot");
            for (int i = 0; i < slots.size(); i++) {
                String slot = slots.get(i);
                int from = (int)
                        home.number("SELECT drover.shard_named(drover.owner_of(?, ?::int))", keyspace(table), slot);
                hold(
                        HandMove.start(
                                cluster, table, "{[" + slot + "," + slot + "]}", from, (from + 1 + i % 2) % SHARDS),
                        i);
            }
        }
    }

    private void hold(HandMove move, int turn) throws Exception {
        switch (inMoves ? turn % 4 : -1) {
            case 0 -> move.arm().cutOver().settle();
            case 1 -> {
                move.arm().cutOver();
                // DDL, which the cases run, waits until a real cutover is recorded.
                cluster.shard(0)
                        .execute("SELECT drover.set_transit_owner(" + move.id() + ", " + move.ownerIndex() + ")");
            }
            case 2 -> move.arm();
            case 3 -> {}
            default -> move.arm().cutOver().settle().end();
        }
    }

    private AdminSession open(int shard) {
        return AdminSession.open(DatabaseUrl.parse(cluster.shard(shard).url()), 0);
    }
}
