package dev.drover.operations;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.util.function.Consumer;

/** What comes before any of a keyspace's slots leave the home shard. */
public final class FirstMove {
    private FirstMove() {}

    /** Fails with a list of what would stop working, or else readies the keyspace. It does nothing for a spread one. */
    public static void prepare(DatabaseUrl catalog, int keyspaceId, boolean cutOffClients, Consumer<String> progress) {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            home.execute(
                    "SELECT drover.require_keys(relation, key_column) FROM drover.table_placement"
                            + " WHERE keyspace_id = ? AND NOT spread",
                    keyspaceId);
        }
    }
}
