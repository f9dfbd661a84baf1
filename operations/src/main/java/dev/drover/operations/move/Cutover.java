package dev.drover.operations.move;

import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Gives the slots to the shard that a stream feeds. Writers wait from the closing of one gate to the opening of the
 * other, and nothing in between needs the home shard.
 */
final class Cutover {
    private final Run run;
    private final Stream stream;
    private final long id;
    private final boolean forward;

    Cutover(Stream stream) {
        this.stream = stream;
        run = stream.run();
        id = run.move().id();
        forward = stream.from() == run.source();
    }

    void run(Watch watch) {
        try (AdminSession home = run.sessions().open(Sessions.HOME)) {
            // Each does nothing here, but PostgreSQL compiles it outside the pause.
            stream.from().session().execute("SELECT drover.hand_over(?, -1)", id);
            stream.to().session().execute("SELECT drover.open_and_note(?, ?, -1)", id, stream.name());
            Patience.until(run, "a moment with no DDL, no lag and no transaction on the moving keys", millis -> {
                new Transit(run).awaitGateHolders(stream.from());
                return stream.carriesWithin(Duration.ofMillis(millis))
                        && watch.undisturbed(() -> withoutDdl(home, millis));
            });
        }
    }

    /** Completes or takes back a cutover that was interrupted. The old owner alone is enough to take it back. */
    void settle() {
        AdminSession home = run.ledger().home();
        AdminSession from = stream.from().session();
        if (from.isTrue("drover.reopen_gate(?)", id)) {
            undecide(home);
            return;
        }
        long closing = from.number("SELECT term FROM drover.gate WHERE id = ?", id);
        try {
            complete(closing);
        } catch (Spoilt e) {
            stream.to().session().script("ROLLBACK");
            if (stream.to().session().isTrue("drover.decline_slots(?, ?)", id, closing)) {
                from.execute("SELECT drover.open_gate(?, ?)", id, closing + 1);
                undecide(home);
            }
            throw e;
        }
        try (AdminSession recorder = run.sessions().open(Sessions.HOME)) {
            recorder.script("BEGIN");
            record(recorder, null);
            recorder.script("COMMIT");
        }
    }

    /** Opens the new owner's gate, unless its copies can't be proved whole. It has then taken no write. */
    private void complete(long closing) {
        Move move = run.move();
        AdminSession to = stream.to().session();
        long term = to.number("SELECT term FROM drover.gate WHERE id = ?", id);
        if (term == closing) {
            return;
        } else if (term > closing) {
            throw new Spoilt("shard " + stream.to().name() + " could not take the slots");
        }
        stream.awaitArrival(Stream.FOREVER, () -> {
            if (stream.hasArrived("closing " + closing)) {
                return true;
            }
            run.sides().forEach(side -> side.requireUnchanged(side.session(), move));
            return false;
        });
        to.script("BEGIN");
        to.execute("SELECT drover.lock_copies(?, ?)", id, move.keyspaceId());
        stream.to().requireUnchanged(to, move);
        to.execute("SELECT drover.open_and_note(?, ?, ?); COMMIT", id, stream.name(), closing);
    }

    private boolean withoutDdl(AdminSession home, int millis) {
        home.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'");
        if (!Patience.gotLock(() -> home.script("LOCK drover.schema_lock IN EXCLUSIVE MODE NOWAIT"))) {
            home.script("ROLLBACK");
            return false;
        }
        Move now = run.ledger().read();
        if (now.isAskedTo(forward ? "cancel" : "finish")) {
            throw new Watch.Yield(Duration.ZERO);
        }
        Double pauseMillis = attempt(now, millis);
        if (pauseMillis == null) {
            undecide(home);
        } else {
            record(home, pauseMillis);
        }
        home.script("COMMIT");
        return pauseMillis != null;
    }

    /** Returns how long writers had to wait, or null if the slots stay where they are for now. */
    private @Nullable Double attempt(Move now, int millis) {
        AdminSession from = stream.from().session();
        AdminSession to = stream.to().session();
        // A TRUNCATE between here and the marker would be undone by the inserts that are on their way.
        to.script("BEGIN; SET LOCAL lock_timeout = 1; SET LOCAL idle_in_transaction_session_timeout = '30s'");
        if (!Patience.gotLock(() -> to.execute("SELECT drover.lock_copies(?, ?)", id, now.keyspaceId()))) {
            to.script("ROLLBACK");
            return null;
        }
        to.script("SET LOCAL lock_timeout = 0");
        stream.from().requireUnchanged(from, now);
        stream.to().requireUnchanged(to, now);
        run.ledger().home().execute("UPDATE drover.cutover SET undecided = undecided || ?::bigint", id);
        long start = System.nanoTime();
        long[] closing = new long[1];
        if (!Patience.gotLock(
                () -> closing[0] = from.number("SELECT drover.close_and_mark(?, ?, ?)", id, stream.name(), millis))) {
            to.script("ROLLBACK");
            return null;
        }
        if (!handOver(closing[0], millis)) {
            to.script("ROLLBACK");
            return null;
        }
        run.reach(PausePoint.HANDED_OVER);
        to.execute("SELECT drover.open_and_note(?, ?, ?); COMMIT", id, stream.name(), closing[0]);
        double pauseMillis = (System.nanoTime() - start) / 1e6;
        run.reach(PausePoint.OPENED);
        return pauseMillis;
    }

    /** If the marker is late or the other shard fails, writers go on where they were. */
    private boolean handOver(long closing, int millis) {
        AdminSession from = stream.from().session();
        boolean handedOver = false;
        try {
            run.reach(PausePoint.CLOSED);
            handedOver = stream.awaitArrival(Duration.ofMillis(millis), () -> stream.hasArrived("closing " + closing))
                    && from.isTrue("drover.hand_over(?, ?)", id, closing);
            return handedOver;
        } finally {
            if (!handedOver) {
                from.execute("SELECT drover.reopen_gate(?, ?)", id, closing);
            }
        }
    }

    /** A cancellation that came too late becomes a rollback. */
    private void record(AdminSession home, @Nullable Double pauseMillis) {
        home.execute("SELECT drover.set_transit_owner(?, ?)", id, stream.to().id());
        String change = forward
                ? "outcome = 'moved', step = 'streaming back', cut_over_at = now(),"
                        + " request = CASE request WHEN 'cancel' THEN 'rollback' END"
                : "outcome = 'rolled back', step = 'cleaning up'";
        home.execute(
                "UPDATE drover.move SET " + change
                        + ", pause_ms = round(?::numeric, 1), lag_bytes = 0, time_left = NULL,"
                        + " message = NULL, stalled_since = NULL WHERE id = ?",
                pauseMillis,
                id);
        undecide(home);
    }

    private void undecide(AdminSession home) {
        home.execute("UPDATE drover.cutover SET undecided = array_remove(undecided, ?::bigint)", id);
    }
}
