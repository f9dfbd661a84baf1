package dev.drover.router.ddl;

import dev.drover.planner.sql.Quote;
import org.jspecify.annotations.Nullable;

/**
 * A table that the transaction has touched, as {@code drover.describe_tables} gives it.
 *
 * @param kind distributed, reference, local, or waiting to be distributed
 * @param fresh whether it has just been distributed, so that the home shard still has all its rows
 * @param spread whether other shards are to hold rows of it
 */
record PlacedTable(
        int oid,
        String schema,
        String name,
        String kind,
        boolean leaf,
        boolean fresh,
        boolean spread,
        @Nullable Integer keyspaceId,
        @Nullable String keyColumn) {

    boolean copiedToEveryShard() {
        return spread && keyspaceId == null;
    }

    String sql() {
        return Quote.qualified(schema, name);
    }

    /** An expression for it that holds on every shard. */
    String regclass() {
        return Shards.text(sql()) + "::pg_catalog.regclass";
    }
}
