package dev.drover.operations.advice;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Distribution;
import dev.drover.planner.schema.ForeignKey;
import dev.drover.planner.schema.GlobalIndex;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.UniqueKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The tables as they would be once distributed, with the global indexes and foreign keys that Drover would add. */
final class FutureSchema {
    private static final long BLOCK_WIDTH = 1_000_000_000_000L;

    private final Map<Integer, Table> tables;
    private final Map<Integer, Table.Field> keys;
    private final Keyspace keyspace;
    private final List<Table> references;
    private int lastIndexId;

    /** @param keys by the OID of each table that would be distributed */
    FutureSchema(Map<Integer, Table> tables, Map<Integer, Table.Field> keys, Keyspace keyspace) {
        this.tables = tables;
        this.keys = keys;
        this.keyspace = keyspace;
        references = Candidate.parentsOf(keys.keySet(), tables);
    }

    List<Relation> relations() {
        return tables.values().stream().map(this::relation).toList();
    }

    private Relation relation(Table table) {
        String view = table.viewDefinition();
        Table.Field key = keys.get(table.oid());
        List<Table.Field> fields = new ArrayList<>(table.columns());
        if (key != null && fields.stream().noneMatch(field -> field.name().equals(key.name()))) {
            fields.add(key);
        }
        Distribution unkeyed = references.contains(table) ? Distribution.REFERENCE : Distribution.LOCAL;
        return new Relation(
                table.oid(),
                name(table),
                view == null ? Relation.Kind.TABLE : Relation.Kind.VIEW,
                fields.stream().map(FutureSchema::column).toList(),
                key == null ? unkeyed : new Distribution.Distributed(keyspace, key.name()),
                null,
                view == null ? null : new Relation.View(view, "", true, false),
                key == null ? Relation.Constraints.NONE : constraints(table, key.name()),
                Relation.Behavior.NONE);
    }

    private static QualifiedName name(Table table) {
        return new QualifiedName(table.schema(), table.name());
    }

    private static Column column(Table.Field field) {
        return new Column(
                field.name(),
                field.typeOid(),
                field.typeSql(),
                -1,
                null,
                null,
                Column.Generation.NONE,
                field.notNull());
    }

    private Relation.Constraints constraints(Table table, String key) {
        List<UniqueKey> uniques = new ArrayList<>();
        List<ForeignKey> twins = new ArrayList<>();
        List<GlobalIndex> indexes = new ArrayList<>();
        for (Table.Constraint each : table.constraints()) {
            boolean lacksKey = !each.columns().contains(key);
            Table parent = tables.get(each.parent());
            Table.Field parentKey = keys.get(each.parent());
            if (each.kind() == 'p' || each.kind() == 'u') {
                uniques.add(new UniqueKey(each.sql(), each.columns(), each.kind() == 'p', false, false));
                if (lacksKey) {
                    indexes.add(index(table, each));
                }
            } else if (lacksKey && parent != null && parentKey != null) {
                twins.add(new ForeignKey(
                        each.sql() + "_drover",
                        after(key, each.columns()),
                        name(parent),
                        after(parentKey.name(), each.parentColumns()),
                        ForeignKey.Action.NO_ACTION,
                        ForeignKey.Action.NO_ACTION,
                        true));
            }
        }
        return new Relation.Constraints(uniques, twins, List.of(), indexes, false);
    }

    private static List<String> after(String key, List<String> columns) {
        return Stream.concat(Stream.of(key), columns.stream()).toList();
    }

    private GlobalIndex index(Table table, Table.Constraint unique) {
        List<GlobalIndex.Part> parts = unique.columns().stream()
                .map(table::column)
                .map(field -> new GlobalIndex.Part(field.sql(), field.typeSql(), KeyType.ofOid(field.typeOid()), true))
                .toList();
        boolean serial =
                unique.kind() == 'p' && parts.size() == 1 && parts.getFirst().keyType() == KeyType.INTEGER;
        int id = ++lastIndexId;
        return new GlobalIndex(
                id,
                unique.sql(),
                keyspace.id() + id,
                true,
                unique.columns(),
                parts,
                null,
                false,
                0,
                serial ? BLOCK_WIDTH : 0);
    }
}
