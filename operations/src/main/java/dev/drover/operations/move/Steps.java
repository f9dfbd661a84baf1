package dev.drover.operations.move;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.Optional;

/** A move's steps in their order, from whichever the catalog names, for as long as all goes well. */
final class Steps {
    private static final Duration PROMPT = Duration.ofMillis(500);
    private static final Duration UPKEEP_PERIOD = Duration.ofSeconds(5);
    /** Long enough for a subscription to fail three times, at PostgreSQL's default of 5 s between attempts. */
    private static final Duration UPKEEP_LIMIT = Duration.ofSeconds(25);

    private final Run run;
    private final DatabaseUrl catalog;
    private final Progress progress;
    private final Watch watch;
    private final Ledger ledger;
    private final Transit transit;
    private final Cleanup cleanup;

    Steps(Run run, DatabaseUrl catalog, Progress progress, Watch watch) {
        this.run = run;
        this.catalog = catalog;
        this.progress = progress;
        this.watch = watch;
        ledger = run.ledger();
        transit = new Transit(run);
        cleanup = new Cleanup(run);
    }

    /** Returns how long the move has to wait, or nothing if it is over. */
    Optional<Duration> run() {
        new LostCutover(run).check();
        if (run.move().undecided()) {
            new Cutover(run.move().targetOwns() ? run.back() : run.forward()).settle();
        }
        for (Move now = ledger.read(); now.step() != Step.DONE; now = ledger.read()) {
            if (now.outcome() != null) {
                ledger.leaveLine();
            }
            if (now.outcome() == null && now.isAskedTo("cancel")) {
                ledger.set("outcome = 'cancelled', step = 'cleaning up', message = NULL");
            } else {
                Optional<Duration> pause = take(now);
                if (pause.isPresent()) {
                    return pause;
                }
            }
        }
        return Optional.empty();
    }

    private Optional<Duration> take(Move now) {
        switch (now.step()) {
            case WAITING -> ledger.enter(Step.CHECKING);
            case CHECKING -> check(now);
            case COPYING -> copy();
            case CATCHING_UP, VERIFYING, CUTTING_OVER -> follow(now);
            case STREAMING_BACK -> streamBack(now);
            case ROLLBACK_WINDOW, HELD -> {
                return keepWayBack(now);
            }
            case ROLLING_BACK -> rollBack(now);
            case CLEANING_UP -> {
                cleanup.finish(now);
                ledger.say(null);
                ledger.enter(Step.DONE);
            }
            case DONE -> throw new IllegalStateException("the move is over");
        }
        return Optional.empty();
    }

    private void check(Move now) {
        Preflight preflight = new Preflight(run, catalog);
        if (now.dryRun()) {
            preflight.plan();
            ledger.set("outcome = 'planned', step = 'done'");
            return;
        }
        if (now.begun()) {
            // The tables may have changed, and what was made for the old ones must not stand in their way.
            cleanup.dropStreams();
        }
        preflight.clear();
        run.reach(PausePoint.CHECKED);
        ledger.enter(Step.COPYING);
    }

    /** A snapshot ends with its runner, so an unfinished copy starts anew. */
    private void copy() {
        if (!ledger.setIf("begun = true", "NOT begun")) {
            cleanup.dropStreams();
            cleanup.deleteCopies(run.target());
            ledger.set("rows_copied = 0, bytes_copied = 0");
        }
        transit.begin();
        new Preflight(run, catalog).catchUpWithDdl();
        run.sides().forEach(side -> Identities.lend(run, side));
        ledger.set(
                "source_tables = ?, target_tables = ?",
                run.forward().publish(),
                run.back().publish());
        run.forward().subscribe();
        run.back().subscribe();
        run.reach(PausePoint.PUBLISHED);
        new Copier(run, progress).copy();
        run.reach(PausePoint.COPIED);
        ledger.enter(Step.CATCHING_UP);
    }

    private void follow(Move now) {
        Stream forward = run.forward();
        if (now.step() != Step.CATCHING_UP) {
            ledger.enter(Step.CATCHING_UP);
        }
        forward.enable();
        // Making a slot waits for running transactions, which must not happen in the pause.
        AdminSession target = run.target().session();
        run.afterOlderTransactions(
                run.target(),
                () -> target.execute(
                        "SELECT pg_create_logical_replication_slot(name, 'pgoutput') FROM CAST(? AS name) name"
                                + " WHERE name NOT IN (SELECT slot_name FROM drover.stream_slot)",
                        run.back().newSlot()));
        run.reach(PausePoint.FOLLOWING);
        catchUp(forward, this::advanceWayBack);
        transit.arm();
        run.reach(PausePoint.ARMED);
        ledger.enter(Step.VERIFYING);
        new Verification(forward).run();
        run.reach(PausePoint.VERIFIED);
        ledger.enter(Step.CUTTING_OVER);
        catchUp(forward, this::advanceWayBack);
        new Cutover(forward).run(watch);
        run.reach(PausePoint.RECORDED);
    }

    private void catchUp(Stream stream, Runnable meanwhile) {
        while (!stream.carriesWithin(PROMPT)) {
            stream.carriesWithin(UPKEEP_LIMIT);
            meanwhile.run();
        }
        meanwhile.run();
        ledger.say(null);
    }

    /** Until the target owns the slots, nothing that it writes is to go back. */
    private void advanceWayBack() {
        advanceWayBack("pg_current_wal_flush_lsn()");
    }

    private void advanceWayBack(String position) {
        run.target()
                .session()
                .execute(
                        "SELECT pg_replication_slot_advance(slot_name, greatest(confirmed_flush_lsn, " + position + "))"
                                + " FROM drover.stream_slot WHERE slot_name = ? AND lost IS NOT TRUE",
                        run.back().newSlot());
    }

    private void streamBack(Move now) {
        Stream back = run.back();
        run.forward().unsubscribe();
        transit.disarm();
        run.forward().unpublish();
        run.reach(PausePoint.UNSUBSCRIBED);
        if (now.windowMillis() > 0 || now.holdCleanup() || now.isAskedTo("rollback")) {
            AdminSession target = run.target().session();
            if (!target.isTrue("EXISTS (SELECT FROM drover.stream_slot WHERE stream = ? AND NOT lost)", back.name())) {
                throw back.lostSlot();
            }
            advanceWayBack("(SELECT position FROM drover.move_marker WHERE token = 'opened' AND stream = '" + now.name()
                    + "')");
            back.keepNewSlot();
            target.execute(
                    "SELECT pg_drop_replication_slot(slot_name) FROM drover.stream_slot WHERE slot_name = ?",
                    back.newSlot());
            back.enable();
        }
        run.reach(PausePoint.STREAMING_BACK);
        ledger.enter(Step.ROLLBACK_WINDOW);
    }

    /** On hold the stream goes on while it can, as copies that are out of date get in the way of constraints. */
    private Optional<Duration> keepWayBack(Move now) {
        boolean inWindow = now.step() == Step.ROLLBACK_WINDOW;
        if (inWindow && now.isAskedTo("rollback")) {
            ledger.enter(Step.ROLLING_BACK);
            return Optional.empty();
        } else if (inWindow && (now.isAskedTo("finish") || now.windowMillis() <= 0)) {
            ledger.setIf(Ledger.PAST_WINDOW, "request IS DISTINCT FROM 'rollback'");
            return Optional.empty();
        } else if (!inWindow && !now.holdCleanup()) {
            ledger.setIf("step = 'cleaning up'", "NOT hold_cleanup");
            return Optional.empty();
        }
        if (now.sourceTables() != null && now.isAskedTo("finish")) {
            cleanup.dropStreams();
        } else if (now.sourceTables() != null) {
            for (Side side : run.sides()) {
                side.requireUnchanged(side.session(), now);
                Watch.requireWalWithinLimit(side, side.session(), now);
            }
            run.back().requireIntact();
            if (run.back().carriesWithin(UPKEEP_LIMIT)) {
                ledger.set("lag_bytes = 0, stalled_since = NULL, message = NULL");
            }
        }
        return Optional.of(
                inWindow ? Duration.ofMillis(Math.min(UPKEEP_PERIOD.toMillis(), now.windowMillis())) : UPKEEP_PERIOD);
    }

    private void rollBack(Move now) {
        if (!now.isAskedTo("rollback")) {
            ledger.set(Ledger.PAST_WINDOW);
            return;
        }
        Stream back = run.back();
        catchUp(back, () -> {});
        transit.arm();
        run.reach(PausePoint.ARMED);
        new Verification(back).run();
        run.reach(PausePoint.VERIFIED);
        catchUp(back, () -> {});
        new Cutover(back).run(watch);
    }
}
