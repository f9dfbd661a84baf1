package dev.drover.server.monitor;

import java.util.Locale;

/** Every gauge and counter. One whose name ends in TOTAL is a counter. */
public enum Figure {
    // Of this router
    CLIENTS("Client connections"),
    CLIENTS_LIMIT("The setting max_clients"),
    EPOCH("The epoch that this router plans with"),
    SETTINGS_VALID("Whether the settings file was accepted when it was last read"),
    ERRORS_TOTAL("Errors sent to clients"),
    PARTIAL_RESULTS_TOTAL("Results that lacked the shard"),
    SHARD_WRITES_TOTAL("Statements routed to the shard that may write"),
    SHARD_ERRORS_TOTAL("Statements routed to the shard that failed"),
    SHARD_ROW_LOCK_WAIT_SECONDS_TOTAL("Time that keyed statements waited for rows, as sampled"),
    POOL_CONNECTIONS("Pooled connections to the shard"),
    POOL_WAITING("Statements that wait for a connection to the shard"),
    POOL_FULLEST_RATIO("Connections in use in the fullest of the shard's pools, over its size"),
    REPLICA_READS_TOTAL("Reads that replicas served"),
    FAILOVERS_TOTAL("Promotions that this router has followed"),

    // Of each shard, as this router finds it
    SHARD_UP("Whether the shard's primary answers this router"),
    SHARD_CONNECTIONS("Client connections to the shard's server, from anywhere"),
    SHARD_CONNECTIONS_LIMIT("The server's max_connections"),
    SHARD_WAL_BYTES_TOTAL("WAL that the server has written"),
    SHARD_WAL_RETAINED_BYTES("WAL that the server keeps for its oldest replication slot"),
    SHARD_LOCK_WAITS("Sessions that wait for a lock"),
    SHARD_LONGEST_LOCK_WAIT_SECONDS("How long the oldest of them has waited"),
    SHARD_PREPARED_TRANSACTIONS("Transactions that are prepared and not yet finished"),
    SHARD_OLDEST_PREPARED_SECONDS("The age of the oldest of them"),
    REPLICA_UP("Whether the replica is streaming from its shard's primary"),
    REPLICA_LAG_SECONDS("How long ago the primary was where the replica is"),
    REPLICA_LAG_BYTES("WAL that the replica has yet to replay"),

    // Of the cluster, from the catalog
    CATALOG_UP("Whether this router can read the catalog"),
    CATALOG_EPOCH("The newest epoch"),
    SHARD_SIZE_BYTES("The shard's size when it was last surveyed"),
    SHARD_SLOTS("Slots that the shard owns"),
    SKEW_RATIO("The largest or busiest shard's part, over the mean"),
    SCHEMA_DIFFERENCES("Objects in which the shard's schema differs from the home shard's"),
    IN_DOUBT_COMMITS("Commits that routers could not finish on the shard yet"),
    MOVES("Unfinished moves"),
    MOVE_LAG_BYTES("WAL that the moves between two shards have yet to apply"),
    MOVE_STALLED_SECONDS("How long a move between two shards has been unable to go on"),
    SHADOW_STATEMENTS_TOTAL("Statements that the shadow has answered"),
    SHADOW_DROPPED_TOTAL("Transactions that were meant for the shadow and didn't get there");

    final String help;

    Figure(String help) {
        this.help = help;
    }

    /** As Prometheus knows it. */
    public String metric() {
        return "drover_" + name().toLowerCase(Locale.ROOT);
    }

    boolean isCounter() {
        return name().endsWith("_TOTAL");
    }
}
