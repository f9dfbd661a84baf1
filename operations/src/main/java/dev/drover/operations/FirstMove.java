package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import java.util.function.Consumer;

/** What comes before any of a keyspace's slots leave the home shard. */
public final class FirstMove {
    private FirstMove() {}

    /** What would stop working, a line each. It changes nothing. */
    public static List<String> findings(DatabaseUrl catalog, int keyspaceId, boolean cutOffClients) {
        try {
            prepare(catalog, keyspaceId, cutOffClients, step -> {});
            return List.of();
        } catch (SqlError e) {
            return List.of(e.getMessage());
        }
    }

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
