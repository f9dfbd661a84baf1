package dev.drover.operations.rollout;

import dev.drover.operations.Claim;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Statement;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The job behind {@code drover.backfill}. Its batches go through a router, as an application's would, and each commits
 * together with the record of how far it came. So every row is changed once, through crashes and moves.
 */
public final class Backfill {
    private static final String STATE = """
            SELECT json_build_object('table', relation::text, 'assignments', assignments, 'condition', condition,
                'searchPath', search_path, 'batchRows', least(batch_rows, rows_per_second), 'rowsPerSecond', rows_per_second,
                'key', json_build_object('columns', key_names, 'schemas', order_schemas),
                'doneThrough', done_through, 'ended', complete OR cancelled, 'paused', paused)
            FROM drover.backfill_state WHERE id = ?""";
    /** A batch gives way before deadlock_timeout, at which PostgreSQL might end an application's transaction. */
    private static final String SETTINGS =
            "SET lock_timeout = '200ms'; SET row_security = off; SET extra_float_digits = 3";

    private static final String PASSING_ERRORS = "08...|40001|40P01|53300|55P03|57P0.";
    private static final Duration RETRY_PAUSE = Duration.ofMillis(500);
    private static final Duration UNTIL_RESUMED = Duration.ofHours(1);

    private final DatabaseUrl catalog;
    private final Claim claim;
    private final long id;

    private record State(
            String table,
            String assignments,
            String condition,
            String searchPath,
            int batchRows,
            @Nullable Integer rowsPerSecond,
            KeyOrder key,
            @Nullable String doneThrough,
            boolean ended,
            boolean paused) {
        boolean isDue() {
            return !ended && !paused;
        }

        String remaining() {
            return doneThrough == null ? "true" : key.after(doneThrough);
        }

        /** The line breaks end any comment in the user's text. */
        String update(String range) {
            return "UPDATE " + table + " SET " + assignments + "\nWHERE " + range + " AND (" + condition + "\n)";
        }
    }

    public Backfill(DatabaseUrl catalog, Claim claim) {
        this.catalog = catalog;
        this.claim = claim;
        id = claim.job().id();
    }

    /** Returns how long to wait before it is run again, or nothing if it has ended. */
    public Optional<Duration> run() {
        if (state().isDue()) {
            requireOneUpdate(state());
            try (Router router = Router.start(RouterConfig.of(catalog))) {
                while (state().isDue()) {
                    runUntilInterrupted(router);
                }
            }
        }
        return state().ended() ? Optional.empty() : Optional.of(UNTIL_RESUMED);
    }

    private State state() {
        return claim.home().json(State.class, STATE, id);
    }

    /** A condition that closed its parenthesis would reach past the batch. */
    private static void requireOneUpdate(State state) {
        Parser.parse(Source.of("SELECT WHERE " + state.condition()));
        if (!(Parser.parse(Source.of(state.update("true"))) instanceof Dml.Update update)) {
            throw SqlError.of(SqlState.SYNTAX_ERROR, "the assignments and the condition don't make one UPDATE");
        }
        if (update.assignments().stream()
                .flatMap(assignment -> assignment.columns().stream())
                .anyMatch(column -> state.key().columns().contains(column.name()))) {
            throw SqlError.refusal(
                    "backfill a column of the primary key",
                    "A changed row could come up again in a later batch.",
                    "Fill a new column, and make it the key afterwards.");
        }
    }

    private void runUntilInterrupted(Router router) {
        try (AdminSession session = router.openSession()) {
            State state = state();
            session.script(SETTINGS);
            session.execute("SELECT set_config('search_path', ?, false)", state.searchPath());
            for (; state.isDue(); state = state()) {
                long start = System.nanoTime();
                claim.home().execute("SELECT drover.require_trusted_backfill(?::regclass)", state.table());
                long seen = batch(session, state);
                claim.home().execute("UPDATE drover.job SET step = NULL WHERE id = ? AND step IS NOT NULL", id);
                if (state.rowsPerSecond() != null) {
                    LockSupport.parkNanos(
                            start + TimeUnit.SECONDS.toNanos(seen) / state.rowsPerSecond() - System.nanoTime());
                }
            }
        } catch (SqlError e) {
            if (!e.code().matches(PASSING_ERRORS)) {
                throw e;
            }
            claim.progress("Trying a batch again: " + e.getMessage());
            LockSupport.parkNanos(RETRY_PAUSE.toNanos());
        }
    }

    /** Returns how many rows it went through. The last batch has no upper end. */
    private long batch(AdminSession session, State state) {
        String keys = state.key().list();
        String next = "(SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT %d) batch"
                .formatted(keys, state.table(), state.remaining(), keys, state.batchRows());
        String through = session
                .column("SELECT %s FROM %s ORDER BY %s OFFSET %d"
                        .formatted(state.key().asLiterals(), next, keys, state.batchRows() - 1))
                .stream()
                .findFirst()
                .orElse(null);
        long seen = through != null ? state.batchRows() : session.number("SELECT pg_catalog.count(*) FROM " + next);
        String range = state.remaining()
                + (through == null ? "" : " AND " + state.key().upTo(through));
        session.script("BEGIN");
        long changed = session.use(connection -> {
            try (Statement statement = connection.createStatement()) {
                statement.setEscapeProcessing(false);
                return statement.executeLargeUpdate(state.update(range));
            }
        });
        boolean recorded = session.isTrue(
                "drover.record_batch(?, ?::pg_catalog.text, ?::pg_catalog.text, ?, ?)",
                id,
                state.doneThrough(),
                through,
                seen,
                changed);
        session.script(recorded ? "COMMIT" : "ROLLBACK");
        return seen;
    }
}
