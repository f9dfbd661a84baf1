package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.route.Plan;
import dev.drover.planner.write.EarlyLocks;
import dev.drover.router.query.FanoutCursor;
import org.jspecify.annotations.Nullable;

/** Keeps a cursor that has locked its rows early from returning one that its own transaction has changed since. */
final class OwnChanges {
    private final EarlyLocks locks;
    private final @Nullable CursorPosition position;
    private boolean written;

    OwnChanges(EarlyLocks locks, @Nullable CursorPosition position) {
        this.locks = locks;
        this.position = position;
    }

    /** The plan is null for a write of which nothing is known. */
    void noteWrite(@Nullable Plan plan) {
        written |= plan == null ? !locks.tables().isEmpty() : plan.mayWrite(locks.tables());
    }

    /** Null while no row can have changed. */
    FanoutCursor.@Nullable Screen screen(Run fetch) {
        if (!written) {
            return null;
        }
        return row -> {
            if (position == null || !locks.checkable()) {
                throw refusal("The transaction has written to its table, and it can't tell which rows have changed.");
            }
            return position.isCurrent(fetch, row).thenApply(current -> {
                if (!current && !locks.skippable()) {
                    throw refusal("Its next row has changed, and it has a LIMIT or locks only FOR KEY SHARE.");
                }
                return current;
            });
        };
    }

    private static SqlError refusal(String why) {
        return SqlError.refusal(
                "go on with this locking cursor over several shards",
                why,
                "Fetch all its rows before you write, or declare it without ORDER BY, LIMIT and OFFSET.");
    }
}
