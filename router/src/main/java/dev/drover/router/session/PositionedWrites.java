package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.sql.Dml;
import dev.drover.router.exec.Outcome;
import dev.drover.router.write.Writes;
import java.util.concurrent.CompletableFuture;

/**
 * The writes with WHERE CURRENT OF that can't just be forwarded to the cursor's shard: one that may take its row to another
 * shard, and any after rows may have gone. A shard takes such a row for deleted, where one server would follow it.
 */
final class PositionedWrites {
    private PositionedWrites() {}

    static boolean needsRouter(Run run) {
        if (ShapeNotes.of(run.plan()).currentOf == null
                || run.plan().footprint().parts().isEmpty()) {
            return false;
        }
        Transaction transaction = run.session.transactionOrNull();
        return (transaction != null && transaction.mayHaveMovedRows) || mayMoveRow(run);
    }

    private static boolean mayMoveRow(Run run) {
        return isOneWrite(run) && run.session.dispatcher().shards(run).size() > 1 && Writes.mayMoveRows(run);
    }

    private static boolean isOneWrite(Run run) {
        return run.plan().statement() instanceof Dml dml
                && dml.children().stream()
                        .allMatch(part -> part.findAll(Dml.class).isEmpty());
    }

    /** Runs it on the cursor's shard, the only one given. */
    static CompletableFuture<Outcome> run(Run run, ShardSet shards, Portal portal, Delivery delivery) {
        if (!isOneWrite(run)) {
            throw refusal("use WHERE CURRENT OF beside a WITH that writes, after a change of shard key");
        }
        Transaction transaction = run.attempt.transaction();
        boolean mayBeGone = transaction.mayHaveMovedRows;
        transaction.mayHaveMovedRows |= mayMoveRow(run);
        Runnable ifNoRow = () -> {
            if (mayBeGone) {
                throw refusal("use WHERE CURRENT OF on a row that is gone");
            }
        };
        return Spread.announce(run, shards, delivery)
                .thenCompose(announced -> Dispatcher.withoutPosition(Writes.onShard(run, shards.first(), ifNoRow)))
                .thenCompose(rows -> OneShard.carry(run).thenApply(carried -> rows))
                .thenCompose(rows -> run.session.dispatcher().fetch(run, portal, rows, delivery));
    }

    private static SqlError refusal(String action) {
        return SqlError.refusal(
                action,
                "The transaction may have moved the row to another shard, where the cursor can't follow it.",
                "Name the row by its primary key.");
    }
}
