package dev.drover.router.catalog;

import dev.drover.planner.SqlError;
import java.util.List;

/** What a new shard gets from the home shard. Both steps run when the new database has schema {@code drover}. */
public interface ShardContents {
    /** For a database that is already like the home shard. */
    ShardContents NONE = new ShardContents() {
        @Override
        public void copySchema() {}

        @Override
        public void copyRows(List<String> referenceTables, AdminSession shard) {
            if (!referenceTables.isEmpty()) {
                throw SqlError.refusal(
                        "add a shard without copying to it",
                        "The cluster has reference tables.",
                        "Use \"drover shard add\".");
            }
        }
    };

    /** Brings over the roles and the schema. */
    void copySchema();

    /** Fills the tables in the shard's open transaction, and keeps writers off them until the shard has been added. */
    void copyRows(List<String> referenceTables, AdminSession shard);
}
