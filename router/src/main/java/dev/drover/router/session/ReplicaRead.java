package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.backend.Settings;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.failover.Replica;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * One statement on a replica. The start of its answer is kept back, so that if the replica fails it, for a conflict with
 * recovery or any other reason, the primary can answer instead and the client never knows.
 */
final class ReplicaRead {
    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private final Run run;
    private final Replica replica;
    private final Delivery delivery;
    private final Supplier<CompletableFuture<Outcome>> onPrimary;

    private ReplicaRead(Run run, Replica replica, Delivery delivery, Supplier<CompletableFuture<Outcome>> onPrimary) {
        this.run = run;
        this.replica = replica;
        this.delivery = delivery;
        this.onPrimary = onPrimary;
    }

    static CompletableFuture<Outcome> run(
            Run run, Replica replica, Delivery delivery, Supplier<CompletableFuture<Outcome>> onPrimary) {
        return new ReplicaRead(run, replica, delivery, onPrimary).start();
    }

    private CompletableFuture<Outcome> start() {
        Session session = run.session;
        Settings settings = session.settings().effective();
        if (session.driverScope().isSet()) {
            // The scope goes with the statement, so that a connection serves every key without being set up again.
            settings = settings.with("drover.key", null).with("drover.keyspace", null);
        }
        run.attempt.borrow(session.pool(replica), settings).whenComplete((lease, failure) -> {
            if (failure != null) {
                fallBack();
                return;
            }
            session.driverScope().sendAhead(lease.backend());
            Forward started = new Forward(run, lease.backend(), delivery.asItsOwnTransaction());
            outcome.whenComplete((done, failed) -> run.attempt.giveBack(lease));
            CompletableFuture<Outcome> answer = started.asExtendedQuery(Wording.asWritten(run), held(started))
                    .thenApply(answered -> {
                        session.services().catalog().servers().countReplicaRead();
                        return answered;
                    });
            Futures.relay(answer, outcome);
        });
        return outcome;
    }

    private HeldAnswer held(Forward forward) {
        return new HeldAnswer(forward, HeldFrames.MOST_BYTES) {
            @Override
            boolean tryAgain(SqlError error) {
                if (error.is(SqlState.QUERY_CANCELED)) {
                    return false;
                }
                run.releaseBorrowed();
                fallBack();
                return true;
            }
        };
    }

    private void fallBack() {
        CompletableFuture<Outcome> answer = Futures.attempt(() -> {
            run.attempt.requireAlive();
            return onPrimary.get();
        });
        Futures.relay(answer, outcome);
    }
}
