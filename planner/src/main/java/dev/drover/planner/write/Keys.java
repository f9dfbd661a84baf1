package dev.drover.planner.write;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.function.IntPredicate;

/** SQL about the keys of rows that are being written. */
public final class Keys {
    /**
     * Holds a row's place in the input while a shard inserts it. RETURNING can't refer to the input, and ON CONFLICT
     * or a trigger may leave rows out, so counting wouldn't do.
     */
    public static final String ROW_SETTING = "drover.input_row";

    private Keys() {}

    /** What PostgreSQL would store in a key or a split column if it were given no value. */
    public static String defaultSql(Relation table, Column column) {
        if (column.isIdentity()) {
            return "drover.next_identity(" + Quote.literal(table.name().sql()) + ", " + Quote.literal(column.name())
                    + ")";
        }
        return column.defaultSql() == null ? "NULL" : column.defaultSql();
    }

    /** The type in which to work out its value. A cast to varchar(n) would cut a string short, where storing it fails. */
    public static String typeSql(Column column) {
        return column.keyType() == KeyType.TEXT ? KeyType.TEXT.sqlType() : column.typeSql();
    }

    /** An expression, never null, that notes a row's number in {@link #ROW_SETTING}. */
    public static String note(String number) {
        return "pg_catalog.set_config('" + ROW_SETTING + "', " + number + "::pg_catalog.text, true)";
    }

    /** A key that notes its row's number as it is worked out. */
    public static String numbered(Relation table, int number, String key) {
        return unless(note(Integer.toString(number)) + " IS NULL", table, key);
    }

    /** A key that is worked out after a condition that is never true. */
    public static String unless(String condition, Relation table, String key) {
        return "CASE WHEN " + condition + " THEN NULL::" + typeSql(table.keyColumn()) + " ELSE " + key + " END";
    }

    /**
     * Adds a test of whether the shard that runs it owns a row.
     *
     * @param values of the table's placing columns
     */
    static Template.Builder owned(Template.Builder sql, Relation table, List<Template> values) {
        sql.text("(SELECT " + WriteSql.hole(WriteSql.OWNED_SLOTS) + " FROM (SELECT (")
                .append(values.getFirst())
                .text(")::" + table.keyspace().keyType().sqlType() + ", ");
        Column split = table.splitColumn();
        if (split == null) {
            sql.text("0");
        } else {
            String[] around = split.keyType().hashSql("\0").split("\0", -1);
            sql.text("coalesce(" + around[0]).append(values.getLast()).text(around[1] + ", 0)");
        }
        return sql.text(") drover_row (key, bucket))");
    }

    /** What fills the hole of that test. A null key counts as the first shard's. */
    public static String isOwned(ShardMap map, Keyspace keyspace, Shard shard, IntPredicate counted) {
        return "CASE WHEN drover_row.key IS NULL THEN "
                + shard.equals(map.owners(keyspace).first()) + " ELSE "
                + map.slotsOf(keyspace, shard, counted).sql(keyspace.keyType(), "drover_row.key", "drover_row.bucket")
                + " END";
    }
}
