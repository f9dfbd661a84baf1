package dev.drover.planner.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.schema.Relation;

/** The queries that can't be planned over several shards. */
final class Refusals {
    private static final String ONE_KEY = "confine the statement to one shard key.";

    private Refusals() {}

    static SqlError unknownColumns(String what) {
        return SqlError.refusal(
                "tell what " + what + " means in a query over several shards",
                "It depends on columns that only PostgreSQL knows, such as those of a temporary table.",
                "Name each column with its table, and join with ON.");
    }

    static SqlError wholeRow(String name) {
        return SqlError.refusal(
                "use the whole row of \"" + name + "\" in a query over several shards",
                "It is the row of a join.",
                "Select from a subquery that has the join.");
    }

    static SqlError mergedInGroupingSets() {
        return SqlError.refusal(
                "use both a column of USING and one of its sides with grouping sets over several shards",
                "Whether they are one column depends on types that only PostgreSQL knows.",
                "Use just one of them in the query.");
    }

    static SqlError writingCte(String name) {
        return SqlError.refusal(
                "run the write in WITH \"" + name + "\" as part of this query",
                "The query reads several shards.",
                "Run the write as a statement of its own, in the same transaction.");
    }

    static SqlError viewRowSecurity(Relation view, Relation table) {
        return SqlError.refusal(
                "read the view \"" + view + "\" over several shards",
                "It combines rows of several shards, and reads \"" + table + "\" under its owner's row security.",
                "Set security_invoker on the view, or " + ONE_KEY);
    }

    static SqlError function(String name, String reason) {
        return SqlError.refusal(
                "call the function " + name + " in a query over several shards",
                "It may read distributed tables, and " + reason + ".",
                "Write it as a SQL function of one SELECT, or put its query in the statement.");
    }

    static SqlError scan() {
        return SqlError.refusal(
                "read a table of this query on several shards",
                "Its TABLESAMPLE clause isn't constant, or a view is too complex.",
                "Simplify it, or " + ONE_KEY);
    }

    static SqlError rowLocks(String reason, String wayOut) {
        return SqlError.refusal("lock the rows of this query over several shards", reason, wayOut + ", or " + ONE_KEY);
    }
}
