package dev.drover.planner.write;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;

/** SQL about the keys of rows that are being written. */
public final class Keys {
    /**
     * Holds a row's place in the input while a shard inserts it. RETURNING can't refer to the input, and ON CONFLICT
     * or a trigger may leave rows out, so counting wouldn't do.
     */
    public static final String ROW_SETTING = "drover.input_row";

    private Keys() {}

    /** What PostgreSQL would store in a distributed table's key if it were given no value. */
    public static String defaultSql(Relation table) {
        Column key = table.keyColumn();
        if (key.isIdentity()) {
            return "drover.next_identity(" + Quote.literal(table.name().sql()) + ", " + Quote.literal(key.name()) + ")";
        }
        return key.defaultSql() == null ? "NULL" : key.defaultSql();
    }

    /** The type in which to work out a key. A cast to varchar(n) would cut a string short, where storing it fails. */
    public static String typeSql(Relation table) {
        return table.keyspace().keyType() == KeyType.TEXT
                ? KeyType.TEXT.sqlType()
                : table.keyColumn().typeSql();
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
        return "CASE WHEN " + condition + " THEN NULL::" + typeSql(table) + " ELSE " + key + " END";
    }

    /** Adds a test of whether the shard that runs it owns the key. A null key counts as the first slot's. */
    static Template.Builder owned(Template.Builder sql, KeyType type, Template key) {
        String[] around = type.slotSql("\0").split("\0", -1);
        return sql.text("(pg_catalog.get_bit(" + WriteSql.hole(WriteSql.OWNED_SLOTS) + ", coalesce(" + around[0])
                .append(key)
                .text(around[1] + ", 0)::pg_catalog.int4) OPERATOR(pg_catalog.=) 1)");
    }
}
