package dev.drover.planner.schema;

import dev.drover.planner.placement.Keyspace;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A table, view or sequence. All SQL in it is as PostgreSQL prints it under an empty search_path.
 *
 * @param oid the OID on the home shard
 * @param columns in the table's order, without dropped ones
 * @param parent the table that this is a partition or an inheritance child of
 * @param view the definition of a view or materialized view
 */
public record Relation(
        int oid,
        QualifiedName name,
        Kind kind,
        List<Column> columns,
        Distribution distribution,
        @Nullable QualifiedName parent,
        @Nullable View view,
        Constraints constraints,
        Behavior behavior) {

    public enum Kind {
        TABLE,
        PARTITIONED_TABLE,
        VIEW,
        MATERIALIZED_VIEW,
        FOREIGN_TABLE,
        SEQUENCE
    }

    /**
     * What defines a view.
     *
     * @param definition from pg_get_viewdef
     * @param owner the role whose rights it reads with, unless it is {@code securityInvoker}
     */
    public record View(String definition, String owner, boolean securityInvoker, boolean securityBarrier) {}

    /**
     * A table's constraints.
     *
     * @param checks each CHECK constraint's expression
     * @param deferrable whether any is, exclusion constraints and constraint triggers included
     */
    public record Constraints(
            List<UniqueKey> uniqueKeys,
            List<ForeignKey> foreignKeys,
            List<String> checks,
            List<GlobalIndex> globalIndexes,
            boolean deferrable) {
        public static final Constraints NONE = new Constraints(List.of(), List.of(), List.of(), List.of(), false);
    }

    /**
     * The users' code that a statement on the relation sets off; Drover's own triggers are left out.
     *
     * @param policies empty unless row security is enabled
     */
    public record Behavior(List<Trigger> triggers, boolean rowSecurity, List<Policy> policies, List<Rule> rules) {
        public static final Behavior NONE = new Behavior(List.of(), false, List.of(), List.of());
    }

    /** The column's place in {@link #columns}, or -1. */
    public int columnIndex(String column) {
        for (int i = 0; i < columns.size(); i++) {
            if (columns.get(i).name().equals(column)) {
                return i;
            }
        }
        return -1;
    }

    public @Nullable Column column(String column) {
        int index = columnIndex(column);
        return index < 0 ? null : columns.get(index);
    }

    public boolean isReference() {
        return distribution instanceof Distribution.Reference;
    }

    public boolean isDistributed() {
        return distribution instanceof Distribution.Distributed;
    }

    /** The keyspace of a distributed table. */
    public Keyspace keyspace() {
        return distributed().keyspace();
    }

    /** The key's place in {@link #columns}, or -1 if the table isn't distributed. */
    public int keyIndex() {
        return distribution instanceof Distribution.Distributed d ? columnIndex(d.keyColumn()) : -1;
    }

    /** The key of a distributed table. */
    public Column keyColumn() {
        return columns.get(columnIndex(distributed().keyColumn()));
    }

    /** The place in {@link #columns} of the column by which split keys' rows are spread, or -1. */
    public int splitIndex() {
        return distribution instanceof Distribution.Distributed d && d.splitColumn() != null
                ? columnIndex(d.splitColumn())
                : -1;
    }

    public @Nullable Column splitColumn() {
        int index = splitIndex();
        return index < 0 ? null : columns.get(index);
    }

    /** The columns that decide the slot of a distributed table's row: its key, then any split column. */
    public List<Column> placingColumns() {
        Column split = splitColumn();
        return split == null ? List.of(keyColumn()) : List.of(keyColumn(), split);
    }

    private Distribution.Distributed distributed() {
        if (distribution instanceof Distribution.Distributed distributed) {
            return distributed;
        }
        throw new IllegalStateException(name + " isn't distributed");
    }

    @Override
    public String toString() {
        return name.toString();
    }
}
