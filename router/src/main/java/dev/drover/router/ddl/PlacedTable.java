package dev.drover.router.ddl;

import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.JsonSource;
import java.util.List;
import java.util.stream.Collectors;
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
        @Nullable String keyColumn,
        @Nullable String splitColumn) {

    boolean copiedToEveryShard() {
        return spread && keyspaceId == null;
    }

    /** An expression for these tables that holds on every shard. */
    static String array(List<PlacedTable> tables) {
        return tables.stream()
                .map(PlacedTable::regclass)
                .collect(Collectors.joining(", ", "ARRAY[", "]::pg_catalog.regclass[]"));
    }

    String sql() {
        return Quote.qualified(schema, name);
    }

    /** An expression for it that holds on every shard. */
    String regclass() {
        return JsonSource.text(sql()) + "::pg_catalog.regclass";
    }
}
