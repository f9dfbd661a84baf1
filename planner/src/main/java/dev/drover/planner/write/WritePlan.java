package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How to run a write over several shards. */
public sealed interface WritePlan {
    /**
     * What the client hears.
     *
     * @param command the tag without its count
     */
    record Reply(String command, boolean returnsRows) {}

    /**
     * Each shard of the footprint runs the statement on its own rows.
     *
     * @param mayMoveRows whether it may give a row a key of another shard, and so needs the guard
     */
    record Scatter(Reply reply, WriteSql sql, Footprint footprint, boolean mayMoveRows) implements WritePlan {}

    /** TRUNCATE or LOCK. The home shard runs it as it came, and the others without the tables that aren't theirs. */
    record Broadcast(String tag, boolean writes, Template elsewhere, Footprint footprint, boolean everyShard)
            implements WritePlan {}

    /**
     * INSERT ... VALUES: each shard gets the head, its own rows and the tail. Keys may need the WITH.
     *
     * @param readsTables whether it has a subquery that does
     * @param keysReadTables whether one is in a key, and so runs before the others
     * @param asItCame whether the rows only show the one shard that is to get the client's own statement
     */
    record Values(
            Destination destination,
            Template with,
            List<Row> rows,
            boolean readsTables,
            boolean keysReadTables,
            boolean asItCame)
            implements WritePlan {}

    /**
     * A row of VALUES, cut around the values that place it.
     *
     * @param cells in the order in which they are written
     */
    record Row(List<Cell> cells, Template end) {}

    /**
     * The value of a placing column.
     *
     * @param before the row's text since the cell before
     * @param isDefault whether the value is the column's default, which the shard could work out itself
     */
    record Cell(Template before, Column column, Template value, KeyOperand operand, boolean isDefault) {}

    /** INSERT from a query, whose rows pass through the router in batches. */
    record Feed(WriteSql query, Intake intake) implements WritePlan {}

    /** The home shard runs the REFRESH, after the feed, if there is one, has brought it the view's rows. */
    record Refresh(@Nullable Feed feed) implements WritePlan {}

    /**
     * An UPDATE of the key. The rows that leave their shard are deleted and yield their new values; then the others are
     * updated; then the first are inserted.
     */
    record Move(Input leaving, Footprint footprint, Scatter staying, Intake intake) implements WritePlan {}

    /**
     * The inputs run first, and then the statement, with their rows in place of the parts that it couldn't run itself.
     *
     * @param inputs in the order to run them; each may read those before it
     * @param reply null if the statement is a SELECT
     * @param check null unless it is confined to a list of rows
     * @param pinned whether {@link Pinning} has confined the statement to the rows that the inputs' moment shows
     */
    record Shared(
            List<Input> inputs,
            WriteSql statement,
            @Nullable Reply reply,
            @Nullable Check check,
            boolean pinned) implements WritePlan {

        Shared(List<Input> inputs, WriteSql statement, @Nullable Reply reply) {
            this(inputs, statement, reply, null, false);
        }
    }

    /** The first of the plans for which the client's role has the rights. Any shard of the footprint can tell. */
    record ByRights(Footprint footprint, List<Option> options, WritePlan otherwise) implements WritePlan {}

    record Option(String rightsSql, WritePlan plan) {}

    /**
     * An INSERT that names columns which the client left to their defaults.
     *
     * @param rightsSql whether the role may name them
     */
    record Naming(String rightsSql, WritePlan plan, WritePlan otherwise) implements WritePlan {}

    /** The error stands only if PostgreSQL would let the role run the statement. */
    record Refused(SqlError error) implements WritePlan {}

    /** A query of one row for each shard, which shows that a list of rows is still good. */
    sealed interface Check {
        WriteSql sql();

        Footprint footprint();
    }

    /** Runs after the write, in the inputs' moment. It fails if a row that was to be written has changed its key. */
    record KeyCheck(WriteSql sql, Footprint footprint) implements Check {}

    /**
     * Runs when the rows are locked, and before the write. It must give what it gives in the inputs' moment.
     *
     * @param lock locks a shard's listed rows, and counts them
     * @param repeatable whether the inputs can be read again without a trace
     * @param mayMatchNewer whether a newer row can pass for a listed one, which then shows in the write's count
     */
    record Recount(WriteSql sql, Footprint footprint, WriteSql lock, boolean repeatable, boolean mayMatchNewer)
            implements Check {}

    /** Runs after the write, and counts the listed rows that are left. None may be gone that the write didn't delete. */
    record Remainder(WriteSql sql, Footprint footprint, int list, boolean deletes) implements Check {}

    /**
     * Rows for a hole.
     *
     * @param query yields the rows; or, if there is a write, only has their columns
     * @param write a statement to run with a RETURNING clause of the expressions in {@code returning}
     * @param checkedEarly the foreign keys that the write may break, and a later one mend
     */
    record Input(
            int hole, WriteSql query, @Nullable WriteSql write, List<WriteSql> returning, List<String> checkedEarly) {
        /** For a write that returns its table's row, whose columns only PostgreSQL knows. */
        static final List<WriteSql> WHOLE_ROW = List.of(new WriteSql(Template.of("*")));

        Input(int hole, WriteSql query, @Nullable WriteSql write, List<WriteSql> returning) {
            this(hole, query, write, returning, List.of());
        }

        Input checkingEarly(List<String> foreignKeys) {
            return new Input(hole, query, write, returning, foreignKeys);
        }

        /** The same, now that the query has been described. */
        public Input withColumns(List<String> names) {
            return returning.equals(WHOLE_ROW)
                    ? new Input(
                            hole,
                            query,
                            write,
                            names.stream()
                                    .map(name -> new WriteSql(Template.of(Quote.identifier(name))))
                                    .toList(),
                            checkedEarly)
                    : this;
        }
    }

    /**
     * An INSERT without its rows. If it returns rows, its last column is the setting {@link Keys#ROW_SETTING}.
     *
     * @param table null if the rows go to the home shard
     * @param upsert whether it has ON CONFLICT, and so waits for other writers' rows
     */
    record Destination(Reply reply, @Nullable Relation table, Template head, Template tail, boolean upsert) {}

    /**
     * Where a query's rows get the value of a key or a split column.
     *
     * @param place among the query's columns; -1 if it isn't there
     * @param defaultSql if it isn't, makes a value to put after those columns
     */
    record Placing(Column column, int place, @Nullable String defaultSql) {}

    /**
     * How a query's rows enter a table.
     *
     * @param placing one for each placing column of a distributed table
     * @param idSql each makes a bigint to put after their defaults; the home shard draws them, so they ascend with the rows
     * @param wholeness null if the rows may go in any parts
     * @param padded whether the query's only column is there because rows can't travel without one
     * @param shardsFillDefaults whether the placing columns' defaults only choose the shard, which works them out again
     * @param ifSeveralRows the refusal, if the query must not yield more than one
     */
    record Intake(
            Destination destination,
            List<Placing> placing,
            List<String> idSql,
            @Nullable Wholeness wholeness,
            boolean padded,
            boolean shardsFillDefaults,
            @Nullable SqlError ifSeveralRows) {

        Intake(
                Destination destination,
                List<Placing> placing,
                List<String> idSql,
                @Nullable Wholeness wholeness,
                boolean padded) {
            this(destination, placing, idSql, wholeness, padded, false, null);
        }
    }
}
