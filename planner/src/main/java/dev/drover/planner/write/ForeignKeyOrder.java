package dev.drover.planner.write;

import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.TableSet;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.ForeignKey;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Dml;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the foreign keys that one write of a WITH may break and a later one mend. PostgreSQL checks them after the last. */
final class ForeignKeyOrder {
    private final Resolution resolution;
    private final Schema schema;
    private final List<Dml> writes;

    ForeignKeyOrder(Resolution resolution, List<Dml> writes) {
        this.resolution = resolution;
        this.writes = writes;
        schema = resolution.names().schema();
    }

    /** By name. */
    List<String> mendedAfter(Dml write) {
        WriteTarget target = WriteTarget.of(resolution.range(write.table()));
        if (target == null) {
            return List.of();
        }
        Relation table = target.relation();
        List<Dml> later = writes.subList(writes.indexOf(write) + 1, writes.size());
        Stream<ForeignKey> asChild = table.constraints().foreignKeys().stream().filter(key -> {
            Relation parent = schema.relation(key.referenced());
            return parent != null
                    && adds(write, table, key.columns())
                    && later.stream().anyMatch(next -> adds(next, parent, key.referencedColumns()));
        });
        Stream<ForeignKey> asParent = schema.referrers(table).stream()
                .flatMap(child -> child.constraints().foreignKeys().stream()
                        .filter(key -> key.referenced().equals(table.name())
                                && removes(write, table, key.referencedColumns())
                                && later.stream()
                                        .anyMatch(next -> removes(next, child, key.columns())
                                                || adds(next, table, key.referencedColumns()))));
        return Stream.concat(asChild, asParent).map(ForeignKey::name).toList();
    }

    private boolean adds(Dml write, Relation table, List<String> columns) {
        return changes(write, table, columns, Overlaps::inserts);
    }

    private boolean removes(Dml write, Relation table, List<String> columns) {
        return changes(write, table, columns, Listings::deletes);
    }

    private boolean changes(Dml write, Relation table, List<String> columns, Predicate<Dml> wholeRows) {
        WriteTarget target = WriteTarget.of(resolution.range(write.table()));
        return target != null
                && TableSet.of(target.relation(), schema).meets(TableSet.of(table, schema))
                && (wholeRows.test(write)
                        || new TargetRows(resolution, write, new Sharing(resolution))
                                .mayAssign(target.relation(), columns));
    }
}
