package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.Transit;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.ConnectFailure;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.query.FanoutSettings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** One statement's way through one transit's gate: it asks the two shards in turn until one of them owns the slots. */
final class Gate {
    /** Longer than it takes another process to take over from a mover that died in a cutover. */
    private static final long MAX_WAIT_SECONDS = 60;

    /** A shard answers as soon as its gate changes, or after this long. */
    private static final int WAIT_ON_SHARD_MILLIS = 200;

    private static final long PAUSE_MILLIS = 1;

    private final Run run;
    private final Transit transit;
    private final boolean hold;
    private final boolean stay;
    private final long startNanos = System.nanoTime();
    private Shard presumed;

    /** What one shard's gate says. Its term tells one spell of ownership from the next. */
    record Answer(Transit transit, Shard shard, String state, long term) {
        boolean owns() {
            return !state.equals("away");
        }

        boolean isOpen() {
            return state.equals("open");
        }
    }

    /** How long the slots must remain with their owner. */
    enum Hold {
        NOT,
        FOR_TRANSACTION,
        /** For code that commits, and so runs outside a transaction. */
        FOR_STATEMENT
    }

    Gate(Run run, Transit transit, Shard likely, Hold length) {
        presumed = likely;
        this.run = run;
        this.transit = transit;
        hold = length != Hold.NOT;
        stay = length == Hold.FOR_STATEMENT;
    }

    /** The state of the gate, in the link's snapshot if it keeps one. */
    static CompletableFuture<Answer> look(ShardLink link, Transit transit) {
        return ask(link, transit, false, 0);
    }

    static CompletableFuture<Answer> ask(ShardLink link, Transit transit, boolean hold, long leastTerm) {
        return call(link, transit, "pass_gate(" + transit.id() + ", " + hold, leastTerm);
    }

    /** Gives up the gates that a statement held by itself. A connection that can't would hold up the move for good. */
    static void leave(Backend backend) {
        backend.whenQuiet(() -> ShardLink.standalone(backend)
                .command("SELECT drover.leave_gates()")
                .whenComplete((left, failure) -> {
                    if (failure != null) {
                        backend.close();
                    }
                }));
    }

    private static CompletableFuture<Answer> call(ShardLink link, Transit transit, String start, long leastTerm) {
        String sql = "SELECT * FROM drover." + start + ", " + leastTerm + ", " + WAIT_ON_SHARD_MILLIS + ")";
        return link.rows(Request.of(sql).prepared())
                .thenApply(rows -> new Answer(
                        transit,
                        link.shard(),
                        rows.getFirst().text(0),
                        rows.getFirst().number(1)));
    }

    /** The owner's answer. If the likely owner is down, the other shard may still know that the slots are its own. */
    CompletableFuture<Answer> find() {
        Shard likely = presumed;
        return visit(likely, 0)
                .exceptionallyCompose(failure -> {
                    if (run.hasFailed() || !ConnectFailure.isUnreachable(Session.asError(failure))) {
                        return CompletableFuture.failedFuture(failure);
                    }
                    return visit(peerOf(likely), 0)
                            .thenCompose(answer -> answer.owns()
                                    ? CompletableFuture.completedFuture(answer)
                                    : CompletableFuture.failedFuture(failure));
                })
                .thenCompose(answer -> follow(answer, 0))
                .exceptionallyCompose(failure -> mayGoWithout(failure)
                        ? CompletableFuture.completedFuture(new Answer(transit, presumed, "open", -1))
                        : CompletableFuture.failedFuture(failure));
    }

    /** A client that takes partial results gets the slots left out, with the shard that is down. */
    private boolean mayGoWithout(Throwable failure) {
        SqlError error = Session.asError(failure);
        return !hold
                && run.mayDetach()
                && FanoutSettings.of(run).partialResults()
                && (error.isFatal() || ConnectFailure.isUnreachable(error));
    }

    private CompletableFuture<Answer> follow(Answer answer, long awaitedTerm) {
        if (hold ? answer.isOpen() : answer.owns()) {
            run.session.worker().handovers().hear(transit, answer.shard, answer.term);
            return CompletableFuture.completedFuture(answer);
        }
        if (!answer.owns() && answer.term >= awaitedTerm) {
            long term = Math.max(answer.term, 1);
            presumed = peerOf(answer.shard);
            return visit(presumed, answer.term).thenCompose(next -> follow(next, term));
        }
        return pause().thenCompose(paused -> visit(answer.shard, awaitedTerm))
                .thenCompose(next -> follow(next, awaitedTerm));
    }

    private CompletableFuture<?> pause() {
        long limitMillis = TimeUnit.SECONDS.toMillis(MAX_WAIT_SECONDS);
        long lockTimeoutMillis = run.session.settings().millis("lock_timeout");
        long waitedMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
        if (waitedMillis >= (lockTimeoutMillis > 0 ? Math.min(lockTimeoutMillis, limitMillis) : limitMillis)) {
            throw SqlError.of(SqlState.LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout")
                    .with(
                            SqlError.DETAIL,
                            "It waited " + waitedMillis + " ms for the cutover of move " + transit.id() + ".")
                    .with(SqlError.HINT, "Check with \"drover moves\" that a serve process is running the move.");
        }
        CompletableFuture<Gate> paused = run.attempt.waitFor(new CompletableFuture<>());
        run.loop().schedule(() -> paused.complete(this), PAUSE_MILLIS, TimeUnit.MILLISECONDS);
        return paused;
    }

    private Shard peerOf(Shard shard) {
        return run.map().shard(transit.peerOf(shard));
    }

    /** A mere look must not fix the transaction's snapshot, nor take a second connection where it can do with one. */
    private CompletableFuture<Answer> visit(Shard shard, long leastTerm) {
        return Futures.attempt(() -> {
            Transaction current = run.session.transactionOrNull();
            if (!hold && (current == null || current.on(shard) == null || current.keepsSnapshot())) {
                return run.attempt.borrow(shard).thenCompose(lease -> {
                    ShardLink link = new ShardLink(lease.backend(), run, () -> run.attempt.giveBack(lease));
                    return ask(link, transit, false, leastTerm).whenComplete((answer, failure) -> link.release());
                });
            }
            Transaction transaction = run.attempt.transaction();
            return transaction
                    .enlist(shard, SequenceHolder.areUsedBy(run.effects()))
                    .thenCompose(participant -> {
                        run.attempt.requireAlive();
                        return askOn(participant, transaction, leastTerm).thenApply(answer -> {
                            participant.hasWork |= hold && answer.isOpen();
                            return answer;
                        });
                    });
        });
    }

    private CompletableFuture<Answer> askOn(Participant participant, Transaction transaction, long leastTerm) {
        if (stay) {
            participant.staysAtGate = true;
            return call(run.link(participant), transit, "stay_at_gate(" + transit.id(), leastTerm);
        }
        if (hold || transaction.explicit || participant.hasBegun()) {
            participant.enter();
        }
        return ask(run.link(participant), transit, hold, leastTerm);
    }
}
