package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.util.function.Consumer;

/** Makes the home shard plain PostgreSQL again, while it is in use. Each step can be repeated. */
public final class Uninstall {
    private Uninstall() {}

    public static void check(AdminSession home) {
        home.execute("SELECT drover.require_uninstallable()");
    }

    /** The other shards must have been removed. */
    public static void run(AdminSession home, Consumer<String> progress) {
        check(home);
        if (home.isTrue("(SELECT count(*) FROM drover.shard) > 1 OR EXISTS (SELECT FROM drover.open_move)")) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "other shards or unfinished moves remain");
        }
        progress.accept("Restoring sequences, constraints and views");
        Gently.commit(home, "SELECT drover.drop_enforcement()");
        Gently.commit(home, "SELECT drover.confine_sequences(drover.restore_sequences())");
        Gently.commit(home, "SELECT drover.end_gathering()");
        progress.accept("Dropping triggers");
        for (String table : home.column("TABLE drover.marked_table")) {
            home.script("BEGIN");
            home.execute("SELECT drover.lock_out_vacuum(ARRAY[?::regclass])", table);
            Gently.run(home, () -> home.execute("SELECT drover.unmark_table(?::regclass)", table));
            home.script("COMMIT");
        }
        progress.accept("Dropping schema drover");
        Gently.commit(home, "SELECT drover.require_uninstallable(), drover.retire()");
    }
}
