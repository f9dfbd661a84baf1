package dev.drover.operations.move;

import dev.drover.operations.rows.Pages;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Optional;

/** Takes away what a move has made. Each part finds what there is, so it serves a move that stopped anywhere. */
final class Cleanup {
    private final Run run;
    private final Move move;

    Cleanup(Run run) {
        this.run = run;
        move = run.move();
    }

    /** A shard that is up lets go of its WAL even if the other is down. */
    void dropStreams() {
        SqlError failure = null;
        for (Runnable part : List.<Runnable>of(
                run.forward()::unsubscribe, run.back()::unsubscribe, run.forward()::unpublish, run.back()::unpublish)) {
            try {
                part.run();
            } catch (SqlError e) {
                failure = failure != null ? failure : e;
            }
        }
        if (failure != null) {
            throw failure;
        }
        run.ledger().set("source_tables = NULL, target_tables = NULL, lag_bytes = NULL");
        for (Side side : run.sides()) {
            side.session()
                    .execute(
                            "DELETE FROM drover.move_marker WHERE stream IN (?, ?)",
                            move.name(),
                            run.back().name());
            side.session().execute("DELETE FROM drover.spoilt_move WHERE id = ?", move.id());
            side.session().execute("SELECT drover.drop_origin(?)", move.name());
        }
        new Transit(run).disarm();
        run.reach(PausePoint.STREAMS_DROPPED);
    }

    /** In batches, each a transaction, so that no lock is held for long and vacuum can follow. */
    void deleteCopies(Side side) {
        AdminSession shard = side.session();
        if (!shard.isTrue("EXISTS (SELECT FROM drover.moving_slots WHERE id = ?)", move.id())) {
            return;
        }
        requireOwner(side == run.source() ? run.target() : run.source(), side);
        List<String> tables = side.tables();
        Origin.asReplica(
                shard,
                move,
                () -> tables.forEach(table -> Patience.forLock(
                        run, "a lock on table " + table + " on shard " + side.name(), millis -> delete(shard, table))));
    }

    void finish(Move now) {
        if (now.begun()) {
            dropStreams();
            boolean ended = false;
            while (!ended) {
                deleteCopies(now.targetOwns() ? run.source() : run.target());
                ended = endTransit();
            }
        }
        for (Side side : run.sides()) {
            try {
                Identities.restore(run, side);
            } catch (SqlError e) {
                if (now.begun()) {
                    throw e;
                }
                // A move that never began has lent nothing itself, and must be able to end while a shard is down.
                run.sessions().requireRunning();
            }
        }
    }

    /** If the owner has been set back, as by restoring an older backup, the copies are all that is left. */
    private void requireOwner(Side owner, Side holder) {
        if (owner.session()
                .isTrue(
                        "EXISTS (SELECT FROM drover.guarded_keyspace WHERE id = ? AND NOT ?::int4multirange <@ owned)",
                        move.keyspaceId(),
                        move.slots())) {
            throw SqlError.of(
                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "shard " + owner.name() + " doesn't have the slots that it should, so shard " + holder.name()
                            + " keeps their rows");
        }
    }

    /** A change to a reference table can bring copies back to pages that were done. */
    private boolean endTransit() {
        try {
            new Transit(run).end();
            return true;
        } catch (SqlError e) {
            if (!e.is(SqlState.OBJECT_IN_USE)) {
                throw e;
            }
            return false;
        }
    }

    private void delete(AdminSession shard, String table) {
        Pages pages = Pages.of(shard, table);
        for (Optional<Pages.Run> next = pages.next(Pages.RUN_BYTES);
                next.isPresent();
                next = pages.next(Pages.RUN_BYTES)) {
            shard.execute(
                    "SELECT drover.delete_copies(?, ?::regclass, ?)",
                    move.id(),
                    table,
                    next.get().condition());
            run.reach(PausePoint.PAGES_DELETED);
        }
    }
}
