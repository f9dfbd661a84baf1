package dev.drover.router.session;

import dev.drover.planner.query.Step;
import dev.drover.planner.write.EarlyLocks;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.query.Fanout;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A query over several shards that locks its rows early, and between whose fetches the client may write. */
final class LockingPortal implements RowSource {
    private final Run run;
    private final RowSource rows;
    private final @Nullable CursorPosition position;
    private final OwnChanges changes;

    private LockingPortal(Run run, RowSource rows, EarlyLocks locks, @Nullable CursorPosition position) {
        this.run = run;
        this.rows = rows;
        this.position = position;
        changes = run.session.cursors().watchWrites(locks, position);
    }

    static boolean isNeeded(Run run) {
        Step step = run.plan().locksRows() ? Spread.stepOrNull(run) : null;
        return step != null
                && !EarlyLocks.of(run.plan().resolution(), step).tables().isEmpty();
    }

    static CompletableFuture<RowSource> open(Run run) {
        return CursorPosition.of(run).thenCompose(found -> {
            CursorPosition position = found.orElse(null);
            Run query = position == null ? run : position.query();
            return Spread.read(
                    query,
                    step -> Fanout.open(query, step, query.resultFormats())
                            .<RowSource>thenApply(rows -> new LockingPortal(
                                    run, rows, EarlyLocks.of(query.plan().resolution(), step), position)));
        });
    }

    @Override
    public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
        return changes.fetch(run, rows, maxRows, position == null ? sink : position.hiddenFrom(sink));
    }

    @Override
    public void close() {
        run.session.cursors().stopWatching(changes);
        rows.close();
    }
}
