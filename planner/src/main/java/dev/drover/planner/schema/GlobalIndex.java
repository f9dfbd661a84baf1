package dev.drover.planner.schema;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What enforces a unique index that lacks the shard key: a distributed table with an entry for each indexed row.
 *
 * @param name the unique index's
 * @param ready whether every row has its entry
 * @param inputs the columns that its values and its predicate are made from
 * @param blockWidth 0, unless a sequence fills its one column: then the ids above {@code blockBase} fall in blocks of
 *     this many, and a block's entries share a slot
 */
public record GlobalIndex(
        int id,
        String name,
        int keyspaceId,
        boolean ready,
        List<String> inputs,
        List<Part> parts,
        @Nullable String predicateSql,
        boolean nullsEqual,
        long blockBase,
        long blockWidth) {

    /**
     * One indexed column or expression.
     *
     * @param keyType set if its values are equal exactly when they are as shard keys
     * @param plain whether it is a column, compared as the column itself is
     */
    public record Part(String sql, String typeSql, @Nullable KeyType keyType, boolean plain) {}

    public Keyspace keyspace() {
        return new Keyspace(keyspaceId, name, KeyType.INTEGER);
    }
}
