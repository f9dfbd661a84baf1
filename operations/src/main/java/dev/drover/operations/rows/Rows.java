package dev.drover.operations.rows;

/**
 * Some rows of one table that isn't partitioned. Each part is SQL that means the same on every shard.
 *
 * @param group an integer for each row, such as its slot, by which differences are reported
 * @param binary whether the columns' binary form means the same on every shard
 */
public record Rows(String table, String columns, String condition, String group, boolean binary) {
    /** With these, a value has one text on every shard and loses nothing in it, and no policy hides a row. */
    public static final String SETTINGS =
            "SET IntervalStyle = postgres; SET extra_float_digits = 3; SET TimeZone = UTC;"
                    + " SET bytea_output = hex; SET lc_monetary = 'C'; SET xmloption = content; SET array_nulls = on;"
                    + " SET row_security = off; SET jit = off; SET max_parallel_workers_per_gather = 0";

    /** The FROM and WHERE clauses for those of the rows that are in the given pages. */
    public String within(String pages) {
        return " FROM ONLY " + table + " WHERE " + pages + " AND " + condition;
    }
}
