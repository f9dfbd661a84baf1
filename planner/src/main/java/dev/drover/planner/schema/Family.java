package dev.drover.planner.schema;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An id, with the columns whose foreign keys lead to it and lack the shard key. Rows that have equal values in any of
 * them have equal shard keys, so such a value places its rows as a key does.
 *
 * @param type of the id and of all those columns, whose values are equal exactly when they are as shard keys
 */
public record Family(QualifiedName table, String id, KeyType type) {

    /** Null if the column is in none. */
    public static @Nullable Family of(Schema schema, Relation table, Column column) {
        KeyType type = keyType(column);
        if (type == null || !table.isDistributed() || column.equals(table.keyColumn())) {
            return null;
        }
        Family root = new Family(table.name(), column.name(), type);
        Set<Family> seen = new HashSet<>(Set.of(root));
        for (Family up = root.parent(schema); up != null && seen.add(up); up = up.parent(schema)) {
            root = up;
        }
        return seen.size() > 1 || root.hasChild(schema, table) ? root : null;
    }

    private static @Nullable KeyType keyType(@Nullable Column column) {
        return column == null || column.collationSql() != null ? null : KeyType.ofOid(column.typeOid());
    }

    private static boolean ties(ForeignKey key) {
        return key.isTwin() && key.validated() && key.columns().size() == 2;
    }

    private @Nullable Family parent(Schema schema) {
        Relation child = schema.relation(table);
        for (ForeignKey key :
                child == null ? List.<ForeignKey>of() : child.constraints().foreignKeys()) {
            Relation parent = schema.relation(key.referenced());
            String referenced = key.referencedColumns().getLast();
            if (ties(key)
                    && key.columns().getLast().equals(id)
                    && parent != null
                    && keyType(parent.column(referenced)) == type) {
                return new Family(parent.name(), referenced, type);
            }
        }
        return null;
    }

    private boolean hasChild(Schema schema, Relation parent) {
        return schema.referrers(parent).stream()
                .flatMap(child -> child.constraints().foreignKeys().stream())
                .anyMatch(key -> ties(key)
                        && key.referenced().equals(table)
                        && key.referencedColumns().getLast().equals(id));
    }

    /** Stands for the family where keyspaces are only compared. No map has it. */
    public Keyspace asKeyspace() {
        return new Keyspace(0, table.sql() + "." + id, type);
    }
}
