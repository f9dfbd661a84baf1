package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.backend.Reply;
import dev.drover.router.backend.Settings;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.failover.Replica;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One statement on a replica. The start of its answer is kept back, so that if the replica fails it, for a conflict with
 * recovery or any other reason, the primary can answer instead and the client never knows.
 */
final class ReplicaRead implements Reply {
    private static final int MOST_KEPT_BYTES = 64 << 10;

    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private final List<ByteBuf> kept = new ArrayList<>();
    private final Run run;
    private final Replica replica;
    private final Delivery delivery;
    private final Supplier<CompletableFuture<Outcome>> onPrimary;
    private @Nullable Forward forward;
    private int keptBytes;
    private boolean passing;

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
            forward = started;
            outcome.whenComplete((done, failed) -> run.attempt.giveBack(lease));
            finishWith(started.asExtendedQuery(this).thenApply(answered -> {
                session.services().catalog().servers().countReplicaRead();
                return answered;
            }));
        });
        return outcome;
    }

    @Override
    public void accept(byte type, ByteBuf frame) {
        if (!passing) {
            keptBytes += frame.readableBytes();
            if (type != FromServer.READY_FOR_QUERY && keptBytes <= MOST_KEPT_BYTES) {
                kept.add(Unpooled.wrappedBuffer(ByteBufUtil.getBytes(frame)));
                return;
            }
            passing = true;
        }
        Forward receiver = forward;
        if (receiver != null) {
            kept.forEach(earlier -> receiver.accept(earlier.getByte(0), earlier));
            kept.clear();
            receiver.accept(type, frame);
        }
    }

    @Override
    public void fail(SqlError error) {
        Forward receiver = forward;
        if (receiver == null) {
            return;
        }
        if (passing || error.is(SqlState.QUERY_CANCELED)) {
            receiver.fail(error);
        } else {
            forward = null;
            receiver.forgetIfRefused(error);
            run.releaseBorrowed();
            fallBack();
        }
    }

    private void fallBack() {
        finishWith(Futures.attempt(() -> {
            run.attempt.requireAlive();
            return onPrimary.get();
        }));
    }

    private void finishWith(CompletableFuture<Outcome> answer) {
        answer.whenComplete((result, failure) -> {
            if (failure == null) {
                outcome.complete(result);
            } else {
                outcome.completeExceptionally(failure);
            }
        });
    }
}
