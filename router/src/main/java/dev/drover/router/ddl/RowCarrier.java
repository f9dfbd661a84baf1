package dev.drover.router.ddl;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Quote;
import java.util.ArrayList;
import java.util.List;

/** Takes rows from shard to shard in the client's transaction, as the tables' owner. */
record RowCarrier(Shards shards) {

    /** Does the work with the tables' triggers, rules and row security off, and with text that loses nothing. */
    void quietly(List<PlacedTable> tables, Runnable work) {
        List<Runnable> restore = new ArrayList<>();
        for (Shard shard : shards.all()) {
            restore.add(set(shard, "extra_float_digits", "3"));
            restore.add(set(shard, "DateStyle", "ISO"));
            for (PlacedTable table : tables) {
                restore.add(undoable(shard, "drover.suspend_behavior(" + table.regclass() + ")"));
            }
        }
        work.run();
        shards.call(shards.all(), "drover.check_deferred(" + PlacedTable.array(tables) + ")");
        restore.forEach(Runnable::run);
    }

    /** Evaluates an expression that returns the SQL that undoes it, and returns what runs that. */
    Runnable undoable(Shard shard, String expression) {
        String undo = shards.on(shard).evaluate(expression);
        return () -> {
            if (!undo.isEmpty()) {
                shards.execution().execute(shard, undo);
            }
        };
    }

    /** @param condition which of the table's rows */
    void copy(PlacedTable table, String condition, Shard from, Shard to) {
        String columns = shards.atHome().evaluate("drover.copied_columns(" + table.regclass() + ")");
        shards.execution()
                .pipe(
                        from,
                        "COPY (SELECT " + columns + " FROM ONLY " + table.sql() + " WHERE " + condition
                                + ") TO STDOUT (ENCODING 'UTF8')",
                        to,
                        "COPY " + table.sql() + " FROM STDIN (ENCODING 'UTF8')");
    }

    void delete(PlacedTable table, String condition, List<Shard> from) {
        shards.execution().execute(from, "DELETE FROM ONLY " + table.sql() + " WHERE " + condition);
    }

    /** Under some settings, text loses digits and time zones. */
    private Runnable set(Shard shard, String setting, String value) {
        String before = shards.on(shard).evaluate("pg_catalog.current_setting('" + setting + "')");
        String set = "pg_catalog.set_config('" + setting + "', ";
        shards.call(List.of(shard), set + Quote.literal(value) + ", true)");
        return () -> shards.call(List.of(shard), set + Quote.literal(before) + ", true)");
    }
}
