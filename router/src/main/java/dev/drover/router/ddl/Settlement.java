package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.JsonSource;
import java.util.List;
import java.util.Map;

/** After a change: checks what the transaction has touched, guards it on every shard, and sends rows to their owners. */
final class Settlement {
    private final Shards shards;
    private final List<PlacedTable> tables;
    private final List<Map<String, Object>> sequences;

    private record Touched(List<PlacedTable> tables, List<Map<String, Object>> sequences) {}

    private Settlement(Shards shards, Touched touched) {
        this.shards = shards;
        tables = touched.tables();
        sequences = touched.sequences();
    }

    /**
     * @param settled the relations' versions after the transaction's last settlement
     * @param rowsRewritten whether each shard may have computed new values for its rows
     */
    static List<PlacedTable> settle(Shards shards, Extent extent, Map<Integer, Long> settled, boolean rowsRewritten) {
        String skipped = extent instanceof Extent.Additions additions && !settled.isEmpty()
                ? JsonSource.json(settled) + ", " + Shards.oids(additions.named())
                : "NULL, NULL";
        Settlement settlement =
                new Settlement(shards, shards.atHome().read("drover.settle(" + skipped + ")", Touched.class));
        settlement.place();
        if (rowsRewritten) {
            settlement.requireEqualCopies();
        }
        return settlement.tables;
    }

    private void place() {
        if (!sequences.isEmpty()) {
            shards.call(shards.all(), "drover.confine_sequences(" + JsonSource.json(sequences) + ")");
        }
        List<PlacedTable> filled = tables.stream()
                .filter(table -> table.fresh() && table.leaf() && table.spread() && hasRows(table))
                .toList();
        if (!filled.isEmpty()) {
            guard(shards.others(), false);
            carry(filled);
        }
        if (!tables.isEmpty()) {
            guard(shards.all(), true);
        }
    }

    private boolean hasRows(PlacedTable table) {
        return shards.atHome().read("drover.has_rows(" + table.regclass() + ")", Boolean.class);
    }

    private void guard(List<Shard> where, boolean filled) {
        shards.call(where, "drover.guard_tables(" + JsonSource.json(tables) + ", " + filled + ")");
    }

    /** Every row is copied before any is deleted, as a deletion can cascade to another partition. */
    private void carry(List<PlacedTable> filled) {
        RowCarrier carrier = new RowCarrier(shards);
        carrier.quietly(filled, () -> {
            for (PlacedTable table : filled) {
                for (Shard shard : shards.others()) {
                    carrier.copy(
                            table, table.copiedToEveryShard() ? "true" : ownedBy(table, shard), shards.home(), shard);
                }
            }
            for (PlacedTable table : filled) {
                if (!table.copiedToEveryShard()) {
                    carrier.delete(table, "NOT " + ownedBy(table, shards.home()), List.of(shards.home()));
                }
            }
        });
    }

    private String ownedBy(PlacedTable table, Shard shard) {
        return shards.atHome().evaluate("drover.placed_on(" + table.regclass() + ", " + shard.id() + ")");
    }

    private void requireEqualCopies() {
        for (PlacedTable table : tables) {
            if (table.copiedToEveryShard() && table.leaf() && !table.fresh() && copiesDiffer(table)) {
                throw SqlError.refusal(
                        "give the rows of reference table " + table.name() + " these values",
                        "Each shard would compute other values for its copy.",
                        "Add the column with a constant default or none, then set its default and fill it with UPDATE.");
            }
        }
    }

    private boolean copiesDiffer(PlacedTable table) {
        return !shards.agreeOn("drover.checksum(" + table.regclass() + ")");
    }
}
