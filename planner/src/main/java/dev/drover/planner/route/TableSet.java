package dev.drover.planner.route;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;

/**
 * Tables that something may use. Each stands for its whole tree of partitions or children.
 *
 * @param unlisted whether it has the tables that the schema lacks, such as temporary ones
 */
public record TableSet(Set<QualifiedName> roots, boolean unlisted, boolean all) {
    public static final TableSet NONE = new TableSet(Set.of(), false, false);
    static final TableSet UNLISTED = new TableSet(Set.of(), true, false);
    static final TableSet ALL = new TableSet(Set.of(), true, true);

    public static TableSet of(Relation table, Schema schema) {
        return new TableSet(Set.of(root(table, schema).name()), false, false);
    }

    /** Empty for a view, whose tables have ranges of their own. */
    public static TableSet of(Range range, Schema schema) {
        if (range.origin() instanceof Range.Stored stored) {
            return of(stored.relation(), schema);
        }
        return range.origin() instanceof Range.Unlisted ? UNLISTED : NONE;
    }

    /** The top of a table's tree. */
    public static Relation root(Relation table, Schema schema) {
        QualifiedName parentName = table.parent();
        Relation parent = parentName == null ? null : schema.relation(parentName);
        return parent == null ? table : root(parent, schema);
    }

    public TableSet union(TableSet other) {
        if (isEmpty() || other.isEmpty()) {
            return isEmpty() ? other : this;
        }
        Set<QualifiedName> both = new HashSet<>(roots);
        both.addAll(other.roots);
        return new TableSet(both, unlisted || other.unlisted, all || other.all);
    }

    public boolean meets(TableSet other) {
        return !isEmpty()
                && !other.isEmpty()
                && (all || other.all || (unlisted && other.unlisted) || !Collections.disjoint(roots, other.roots));
    }

    public boolean hasDistributed(Schema schema) {
        return all || roots.stream().map(schema::relation).anyMatch(table -> table != null && table.isDistributed());
    }

    public boolean isEmpty() {
        return roots.isEmpty() && !unlisted;
    }
}
