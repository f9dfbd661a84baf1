package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Lease;
import dev.drover.router.backend.Reply;
import dev.drover.router.backend.Settings;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One shard's part in a transaction. It catches up with BEGIN, savepoints and settings just ahead of its next statement
 * and in the same batch, so a shard that joins late costs no round trip, and no statement runs if catching up fails.
 */
final class Participant implements Reply {
    /** What the shard goes back to when the savepoint is rolled back. */
    private record Mark(Settings settings, List<String> constraintModes) {}

    final Lease lease;
    final ShardLink link;
    /** Settings that code changed here, for the session or the transaction alone: COMMIT will show which. */
    final Set<String> unsettledNames = new HashSet<>(0);

    /** Whether it has read or locked anything, which a mere SET has not. */
    boolean hasWork;

    boolean staysAtGate;
    boolean wrote;
    boolean wroteForeignTable;
    /** Whether it may hold state that outlives the transaction, and that PREPARE TRANSACTION would refuse. */
    boolean mayHoldState;
    /** When the latest statement that may have drawn on a sequence here started; 0 if none has. */
    long lastDrawNanos;
    /** Whether another statement has drawn elsewhere between two that drew here. */
    boolean missedDraws;

    private final Session session;
    private final Transaction transaction;
    private final Runnable catchUp = this::catchUp;
    private final List<Mark> marks = new ArrayList<>(0);
    private Settings settings;
    private List<String> constraintModes = List.of();
    private boolean begun;
    private int unansweredPrefaces;
    private @Nullable CompletableFuture<Participant> prefacesEnded;

    Participant(Session session, Transaction transaction, Lease lease) {
        this.session = session;
        this.transaction = transaction;
        this.lease = lease;
        link = new ShardLink(lease.backend(), session, () -> {});
        settings = session.settings().committed();
    }

    Shard shard() {
        return backend().shard();
    }

    Backend backend() {
        return lease.backend();
    }

    boolean hasBegun() {
        return begun;
    }

    /** Whether statements may be sent before earlier ones are answered: only if those can't commit by themselves. */
    boolean isCaughtUp() {
        return begun && unansweredPrefaces == 0 && !isBehind();
    }

    /** Makes whatever is sent next a part of the transaction. */
    void enter() {
        backend().prefaceNext(begun && !isBehind() ? null : catchUp);
    }

    private boolean isBehind() {
        return marks.size() < transaction.savepointCount()
                || !settings.equals(session.settings().effective())
                || constraintModes != transaction.constraintModes();
    }

    private void catchUp() {
        if (!begun) {
            begun = true;
            send(transaction.beginSql(), true);
        }
        while (marks.size() < transaction.savepointCount()) {
            send("SAVEPOINT " + nameOnShard(marks.size()), false);
            marks.add(new Mark(settings, constraintModes));
            if (Boolean.TRUE.equals(transaction.modesUnder(marks.size()).readOnly())) {
                send("SET TRANSACTION READ ONLY", false);
            }
        }
        Settings wanted = session.settings().effective();
        if (!settings.equals(wanted)) {
            settings.changesTo(wanted).forEach(sql -> send(sql, false));
            settings = wanted;
            backend().assumeCharset(session.settings().charset());
        }
        if (constraintModes != transaction.constraintModes()) {
            constraintModes = transaction.constraintModes();
            constraintModes.forEach(sql -> send(sql, false));
        }
    }

    private static String nameOnShard(int depth) {
        return "drover_savepoint_" + depth;
    }

    /** Runs a statement ahead of the next, which is skipped if this fails. */
    void send(String sql, boolean keepPrepared) {
        backend().runAhead(sql, keepPrepared, this);
        unansweredPrefaces++;
    }

    @Override
    public void accept(byte type, ByteBuf frame) {
        if (type == FromServer.COMMAND_COMPLETE && --unansweredPrefaces == 0) {
            endPrefaces();
        }
    }

    @Override
    public void fail(SqlError error) {
        // Which savepoints the shard has is unknown now, so none can be trusted to undo its work.
        transaction.doom(error);
        endPrefaces();
    }

    private void endPrefaces() {
        if (prefacesEnded != null) {
            prefacesEnded.complete(this);
        }
    }

    /** Records that a statement on this very shard has brought its settings to these. */
    void nowHas(Settings current) {
        settings = current;
    }

    void nowHas(List<String> currentConstraintModes) {
        constraintModes = currentConstraintModes;
    }

    /** Releases the savepoint at this depth, and later ones, if the shard ever heard of it. */
    CompletableFuture<?> releaseSavepoint(int depth) {
        if (marks.size() <= depth) {
            return CompletableFuture.completedFuture(this);
        }
        marks.subList(depth, marks.size()).clear();
        backend().prefaceNext(null);
        return link.command("RELEASE " + nameOnShard(depth));
    }

    /** A shard that never heard of the savepoint has done nothing since it was set. */
    CompletableFuture<?> rollbackTo(int depth) {
        if (marks.size() <= depth) {
            return CompletableFuture.completedFuture(this);
        }
        marks.subList(depth + 1, marks.size()).clear();
        settings = marks.get(depth).settings;
        constraintModes = marks.get(depth).constraintModes;
        return stopWork().thenCompose(quiet -> link.command("ROLLBACK TO " + nameOnShard(depth)));
    }

    boolean isBusy() {
        return backend().isOpen() && !backend().isQuiet();
    }

    /** Stops its work once a cancel can no longer strike BEGIN or SAVEPOINT, which would doom the transaction. */
    CompletableFuture<?> stopWorkGently() {
        if (unansweredPrefaces == 0) {
            return stopWork();
        }
        prefacesEnded = new CompletableFuture<>();
        return prefacesEnded.thenComposeAsync(ended -> stopWork(), session.loop());
    }

    /** Completes when nothing runs on the shard any more, and no cancel can strike what is sent next. */
    CompletableFuture<Participant> stopWork() {
        CompletableFuture<Participant> quiet = new CompletableFuture<>();
        backend().prefaceNext(null);
        backend().abandonWork();
        backend().whenQuiet(() -> quiet.complete(this));
        return quiet;
    }
}
