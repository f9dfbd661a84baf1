package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Takes locks on what an application is using, without letting its statements queue behind a long wait. */
public final class Gently {
    /** The lock_timeout of one attempt. */
    public static final Duration PATIENCE = Duration.ofMillis(200);

    private static final Duration LIMIT = Duration.ofMinutes(1);

    private Gently() {}

    /** In the session's open transaction. */
    static void lock(AdminSession session, List<String> tables, String mode) {
        session.execute("SELECT drover.lock_gently(?::text[]::regclass[], ?)", tables.toArray(String[]::new), mode);
    }

    /** Begins a transaction in which no DDL runs through a router. PostgreSQL ends it if this process freezes. */
    public static void beginWithoutDdl(AdminSession home) {
        home.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2min'");
        try {
            lock(home, List.of("drover.schema_lock"), "EXCLUSIVE");
        } catch (SqlError e) {
            throw e.is(SqlState.LOCK_NOT_AVAILABLE)
                    ? e.with(SqlError.MESSAGE, "a transaction that runs DDL has not ended within a minute")
                            .with(SqlError.DETAIL, null)
                    : e;
        }
    }

    /** For work that takes locks as it goes, in the session's open transaction. It starts over when it has to wait. */
    public static void run(AdminSession session, Runnable work) {
        retrying(
                () -> {
                    session.script("SAVEPOINT gently; SET LOCAL lock_timeout = " + PATIENCE.toMillis());
                    work.run();
                    session.script("SET LOCAL lock_timeout = 0; RELEASE gently");
                    return session;
                },
                () -> session.script("ROLLBACK TO gently; RELEASE gently"),
                e -> e.with(SqlError.MESSAGE, "open transactions kept a table or a sequence in use for a minute")
                        .with(SqlError.HINT, "Try again when they have ended. pg_stat_activity shows them."));
    }

    /** Undoes and repeats an attempt that fails to get a lock. After a minute it throws what {@code late} makes of that. */
    public static <T> T retrying(Supplier<T> attempt, Runnable undo, UnaryOperator<SqlError> late) {
        long deadline = System.nanoTime() + LIMIT.toNanos();
        while (true) {
            try {
                return attempt.get();
            } catch (SqlError e) {
                if (!e.is(SqlState.LOCK_NOT_AVAILABLE) && !e.is(SqlState.DEADLOCK_DETECTED)) {
                    throw e;
                } else if (System.nanoTime() - deadline > 0) {
                    throw late.apply(e);
                }
                undo.run();
                LockSupport.parkNanos(PATIENCE.toNanos() * 2);
            }
        }
    }

    /** The same for one statement, in a transaction of its own. */
    static void commit(AdminSession session, String sql, Object... arguments) {
        session.script("BEGIN");
        run(session, () -> session.execute(sql, arguments));
        session.script("COMMIT");
    }
}
