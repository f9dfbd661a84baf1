package dev.drover.operations;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.function.BiConsumer;

/** Gives every shard a range of each sequence that a distributed table draws on. */
final class SequenceRanges {
    static final String CONFINE = "SELECT drover.confine_sequences(?::json)";

    private SequenceRanges() {}

    /**
     * Works in the home shard's open transaction, which must commit last. A shard that got a range that the catalog
     * then forgot has no rows to use it for, and is told again.
     *
     * @param elsewhere carries out the orders on the shard with that id
     */
    static void complete(AdminSession home, BiConsumer<Integer, String> elsewhere) {
        Gently.run(home, () -> {
            String orders = home.value("SELECT drover.complete_sequence_ranges()");
            home.execute(CONFINE, orders);
            List<String> shardIds = home.column(
                    "SELECT DISTINCT shard_id FROM json_to_recordset(?::json) o (shard_id int) WHERE shard_id <> 0",
                    orders);
            shardIds.forEach(id -> elsewhere.accept(Integer.valueOf(id), orders));
        });
    }
}
