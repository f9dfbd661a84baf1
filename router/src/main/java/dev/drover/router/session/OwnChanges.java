package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.TableSet;
import dev.drover.planner.write.EarlyLocks;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Keeps a cursor or a portal that has locked its rows early from returning one that its own transaction has changed since. */
final class OwnChanges {
    private final EarlyLocks locks;
    private final @Nullable CursorPosition position;
    private boolean written;
    private boolean writtenUnplaced;
    private boolean offsetAhead;

    OwnChanges(EarlyLocks locks, @Nullable CursorPosition position) {
        this.locks = locks;
        this.position = position;
        offsetAhead = locks.hasOffset();
    }

    /** The plan is null for a write of which nothing is known. */
    void noteWrite(@Nullable Plan plan) {
        written |= mayWrite(plan, locks.tables());
        writtenUnplaced |= position != null && mayWrite(plan, position.unplaced());
    }

    private static boolean mayWrite(@Nullable Plan plan, TableSet tables) {
        return plan == null ? !tables.isEmpty() : plan.mayWrite(tables);
    }

    /** As {@link RowSource#fetch}, without the changed rows. The asker is the statement under way. */
    CompletableFuture<Outcome> fetch(Run asker, RowSource rows, int maxRows, RowSink sink) {
        if (!written) {
            offsetAhead = false;
            return rows.fetch(maxRows, sink);
        }
        RowByRow fetch = new RowByRow(asker, rows, maxRows, sink);
        fetch.next();
        return fetch.ended;
    }

    private CompletableFuture<Boolean> passes(Run asker, ByteBuf row) {
        if (position == null || !locks.checkable() || writtenUnplaced || offsetAhead) {
            throw refusal("The transaction has written to its table, and it can't tell which rows have changed.");
        }
        return position.isCurrent(asker, row).thenApply(current -> {
            if (!current && !locks.skippable()) {
                throw refusal("Its next row has changed, and it has a LIMIT or locks only FOR KEY SHARE.");
            }
            return current;
        });
    }

    private static SqlError refusal(String why) {
        return SqlError.refusal(
                "go on with this locking cursor over several shards",
                why,
                "Fetch all its rows before you write, or leave out ORDER BY, LIMIT and OFFSET.");
    }

    private final class RowByRow {
        private final Run asker;
        private final RowSource rows;
        private final int maxRows;
        private final RowSink sink;
        private final CompletableFuture<Outcome> ended = new CompletableFuture<>();
        private long passed;

        RowByRow(Run asker, RowSource rows, int maxRows, RowSink sink) {
            this.asker = asker;
            this.rows = rows;
            this.maxRows = maxRows;
            this.sink = sink;
        }

        void next() {
            if (maxRows > 0 && passed == maxRows) {
                ended.complete(Outcome.SUSPENDED);
            } else if (sink.isFull()) {
                sink.whenDrained(this::read);
            } else {
                read();
            }
        }

        private void read() {
            ByteBuf row = Unpooled.buffer();
            Futures.attempt(() -> rows.fetch(1, frame -> row.writeBytes(frame.duplicate())))
                    .thenCompose(outcome -> {
                        if (!outcome.isSuspended()) {
                            ended.complete(Outcome.of("SELECT", passed));
                            return CompletableFuture.<Void>completedFuture(null);
                        }
                        return passes(asker, row.duplicate()).thenAccept(current -> {
                            if (current) {
                                sink.accept(row);
                                passed++;
                            }
                            next();
                        });
                    })
                    .exceptionally(failure -> {
                        ended.completeExceptionally(failure);
                        return null;
                    });
        }
    }
}
