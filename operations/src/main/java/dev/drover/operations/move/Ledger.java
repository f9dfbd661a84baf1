package dev.drover.operations.move;

import dev.drover.operations.Claim;
import dev.drover.router.catalog.AdminSession;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A move's row in the catalog. It is written through the claim, so a runner that has lost that records nothing. */
final class Ledger {
    static final String PAST_WINDOW = "step = CASE WHEN hold_cleanup THEN 'held' ELSE 'cleaning up' END";

    private final Claim claim;
    private final long id;

    Ledger(Claim claim) {
        this.claim = claim;
        id = claim.job().id();
    }

    AdminSession home() {
        return claim.home();
    }

    Move read() {
        return home().json(Move.class, "SELECT drover.describe_move(?)", id);
    }

    void set(String assignments, @Nullable Object... values) {
        setIf(assignments, "true", values);
    }

    /** Returns whether the condition held. */
    boolean setIf(String assignments, String condition, @Nullable Object... values) {
        @Nullable Object[] arguments = Arrays.copyOf(values, values.length + 1);
        arguments[values.length] = id;
        String sql = "UPDATE drover.move SET " + assignments + " WHERE (" + condition + ") AND id = ? RETURNING id";
        return !home().column(sql, arguments).isEmpty();
    }

    void enter(Step step) {
        set("step = ?, stalled_since = NULL, time_left = NULL", step.label());
        claim.progress(step.label());
    }

    /** What the move is waiting for, or null once it no longer is. */
    void say(@Nullable String message) {
        setIf("message = ?", "message IS DISTINCT FROM ?::text", message, message);
    }

    /** Something that happened, which stays on record. */
    void note(String warning) {
        setIf("warnings = warnings || ?::text", "?::text <> ALL (warnings)", warning, warning);
    }

    void leaveLine() {
        claim.leaveLine();
    }
}
