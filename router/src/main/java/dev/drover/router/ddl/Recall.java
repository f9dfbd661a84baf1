package dev.drover.router.ddl;

import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.JsonSource;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One call of undistribute_table or alter_distributed_table. Both bring the rows to the home shard, and the second then
 * declares the table again.
 *
 * @param members the table, those that go with it, and their partitions
 * @param keyColumn the new key, or null if the table stays undistributed
 * @param partner the table whose keyspace it joins
 * @param alone whether it must start a keyspace
 */
record Recall(
        int table,
        List<Integer> members,
        @Nullable String keyColumn,
        @Nullable Integer partner,
        boolean alone) {

    /**
     * Carries it out.
     *
     * @param settle checks and guards what the transaction has touched
     * @return whether the table is declared again after it was spread
     */
    boolean run(Shards shards, Runnable settle) {
        String oids = Shards.oids(members);
        List<Shard> home = List.of(shards.home());
        shards.call(home, "drover.lock_recalled(" + oids + ")");
        List<PlacedTable> tables = List.of(shards.atHome().read("drover.unplace(" + oids + ")", PlacedTable[].class));
        String named = PlacedTable.array(tables);
        shards.call(shards.others(), "drover.lock_gently(" + named + ", 'ACCESS EXCLUSIVE')");
        shards.call(shards.all(), "drover.attach_reference(t, 'none') FROM pg_catalog.unnest(" + named + ") t");
        settle.run();
        List<PlacedTable> spread =
                tables.stream().filter(each -> each.leaf() && each.spread()).toList();
        if (!spread.isEmpty()) {
            gather(shards, spread, named);
        }
        if (keyColumn == null) {
            String orders = shards.atHome().evaluate("drover.restore_sequences(" + oids + ")");
            shards.call(shards.all(), "drover.confine_sequences(" + JsonSource.text(orders) + "::pg_catalog.json)");
            return false;
        }
        shards.call(
                home,
                "drover.declare_distributed(" + relation(table) + ", " + JsonSource.text(keyColumn) + ", "
                        + relation(partner) + ", " + alone + ")");
        return !spread.isEmpty();
    }

    /** The rows meet their foreign keys as a whole, but not table by table or shard by shard. */
    private static void gather(Shards shards, List<PlacedTable> tables, String named) {
        RowCarrier carrier = new RowCarrier(shards);
        List<Runnable> foreignKeys = shards.all().stream()
                .map(shard -> carrier.undoable(shard, "drover.suspend_foreign_keys(" + named + ")"))
                .toList();
        carrier.quietly(tables, () -> {
            for (PlacedTable table : tables) {
                if (!table.copiedToEveryShard()) {
                    shards.others().forEach(shard -> carrier.copy(table, "true", shard, shards.home()));
                }
                carrier.delete(table, "true", shards.others());
            }
        });
        foreignKeys.forEach(Runnable::run);
    }

    private static String relation(@Nullable Integer oid) {
        return "(" + oid + ")::pg_catalog.int4::pg_catalog.oid";
    }
}
