package dev.drover.router.catalog;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.schema.Schema;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Reads the schema as routers see it, for a process that is no router. */
public final class SchemaReader {
    private static final int TRIES = 300;
    private static final Duration PAUSE = Duration.ofMillis(200);

    private SchemaReader() {}

    /** As the session's open transaction sees it, which must keep DDL out. */
    public static Schema inTransaction(AdminSession home) {
        return Definitions.builtIn(home).reread(home, Changes.ANY).schema();
    }

    /** It waits up to a minute for DDL that keeps a definition from being read. */
    public static Schema read(AdminSession home) {
        Definitions definitions = Definitions.builtIn(home);
        for (int i = 0; i < TRIES; i++) {
            Definitions last = definitions;
            definitions = home.inSnapshot(() -> last.reread(home, Changes.ANY));
            if (definitions.isComplete()) {
                return definitions.schema();
            }
            LockSupport.parkNanos(PAUSE.toNanos());
        }
        throw SqlError.of(SqlState.LOCK_NOT_AVAILABLE, "could not read the schema while DDL holds its locks")
                .with(SqlError.HINT, "Try again when that transaction has ended.");
    }
}
