package dev.drover.planner.write;

import dev.drover.planner.schema.ForeignKey;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds whether a change of key reaches a table in two ways: directly and by a cascade, or by two cascades. PostgreSQL
 * may then give a row a key one way, and move it on the other way with the row that had that key. A row that is on its way
 * to another shard would miss the second step.
 */
final class KeyCascades {
    private final Schema schema;
    private final Set<QualifiedName> visited = new HashSet<>();
    private final Map<QualifiedName, Way> ways = new HashMap<>();

    /** The copies that partitions have of a foreign key are one way. The statement's own has no columns. */
    private record Way(QualifiedName parent, List<String> columns) {}

    private KeyCascades(Schema schema) {
        this.schema = schema;
    }

    static boolean meet(Schema schema, Relation target) {
        KeyCascades cascades = new KeyCascades(schema);
        QualifiedName root = cascades.root(target);
        cascades.ways.put(root, new Way(root, List.of()));
        return cascades.meetFrom(target);
    }

    private boolean meetFrom(Relation table) {
        if (!visited.add(table.name())) {
            return false;
        }
        for (Relation child : schema.referrers(table)) {
            for (ForeignKey key : child.constraints().foreignKeys()) {
                if (key.referenced().equals(table.name()) && passesKeyOn(key, child)) {
                    Way way = new Way(root(table), key.columns());
                    if (!ways.computeIfAbsent(root(child), name -> way).equals(way) || meetFrom(child)) {
                        return true;
                    }
                }
            }
        }
        return schema.children(table).stream().anyMatch(this::meetFrom);
    }

    private static boolean passesKeyOn(ForeignKey key, Relation child) {
        return key.onUpdate().writes()
                && child.isDistributed()
                && key.columns().contains(child.keyColumn().name());
    }

    private QualifiedName root(Relation table) {
        Relation parent = table.parent() == null ? null : schema.relation(table.parent());
        return parent == null ? table.name() : root(parent);
    }
}
