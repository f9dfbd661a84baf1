package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;

/** Explains the errors that users' code or cursors meet on a shard, and wouldn't on one server. */
final class CodeErrors {
    private static final String OUT_OF_RANGE = "22003";
    private static final String INVALID_TERMINATION = "2D000";

    private CodeErrors() {}

    static SqlError hinted(Run run, SqlError error) {
        if (error.is(SqlState.WRONG_SHARD) && run.isPlanned() && ShapeNotes.of(run.plan()).currentOf != null) {
            return SqlError.refusal(
                    "move a row to another shard with WHERE CURRENT OF in this statement",
                    "Under EXPLAIN, or beside a WITH that writes, the write runs on the cursor's shard alone.",
                    "Name the row by its primary key.");
        }
        if (error.is(SqlState.WRONG_SHARD) && run.isPlanned() && run.plan().mayCascadeToKey()) {
            return SqlError.refusal(
                    "move a row to another shard by a cascade from a reference table",
                    "Each shard runs that cascade on its own rows.",
                    "Insert the new parent, change its children's keys, and delete the old parent, in one transaction.");
        }
        // Only PostgreSQL's error says that it was setval, and it can't say whether the bounds are a shard's.
        return error.code().equals(OUT_OF_RANGE)
                        && "do_setval".equals(error.fields().get(SqlError.ROUTINE))
                        && error.fields().containsKey(SqlError.CONTEXT)
                        && run.map().shards().size() > 1
                ? error.with(
                        SqlError.HINT,
                        "Each shard has a range of a distributed table's sequence. Call setval in a SELECT of its own to go beyond it.")
                : error;
    }

    /** For a statement that the router, not the client, has put inside BEGIN. */
    static SqlError insideBegin(SqlError error) {
        return error.code().equals(INVALID_TERMINATION)
                ? SqlError.refusal(
                                "end a transaction inside this code",
                                "It may write to a reference table, or runs in a driver's key scope, and both need the router's transaction.",
                                "Commit between calls instead.")
                        .with(SqlError.CONTEXT, error.fields().get(SqlError.CONTEXT))
                : error;
    }
}
