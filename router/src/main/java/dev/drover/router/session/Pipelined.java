package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Command.Isolation;
import dev.drover.router.backend.Pace;
import dev.drover.router.backend.SharedRead;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.ShardOids;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs a pure, single-shard statement on a connection that other clients' reads share. */
final class Pipelined implements SharedRead.Recipient {
    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private final Run run;
    private final Delivery delivery;
    private final ShardOids oids;
    private final Supplier<CompletableFuture<Outcome>> alone;

    private Pipelined(Run run, Delivery delivery, ShardOids oids, Supplier<CompletableFuture<Outcome>> alone) {
        this.run = run;
        this.delivery = delivery;
        this.oids = oids;
        this.alone = alone;
    }

    /** A client with state in a connection must be on that one; a driver's scope and SERIALIZABLE need a transaction of their own. */
    static boolean isAllowed(Session session) {
        return session.kept().isEmpty()
                && !session.driverScope().isSet()
                && session.settings().defaultIsolation() != Isolation.SERIALIZABLE;
    }

    /** Null if it can't be pipelined now. {@code alone} runs it the ordinary way, should that become necessary. */
    static @Nullable CompletableFuture<Outcome> start(
            Run run, Shard shard, Delivery delivery, Pace pace, Supplier<CompletableFuture<Outcome>> alone) {
        Wording wording = Wording.shared(run);
        Object context = wording.recurs() ? run.parseContext() : null;
        ShardOids oids = run.oids(shard);
        Pipelined recipient = new Pipelined(run, delivery, oids, alone);
        boolean describe = delivery.describe || oids.mayChangeRows(run.resultFormats());
        SharedRead read = new SharedRead(
                wording.sql(),
                toShard(wording.parameters(), oids),
                run.resultFormats(),
                context,
                describe,
                pace,
                recipient);
        if (!run.session.pool(shard).share(run.session.settings().effective(), read)) {
            return null;
        }
        run.lifetime.letShardsKeepTime();
        return recipient.outcome;
    }

    static Parameters toShard(Parameters parameters, ShardOids oids) {
        int[] types = oids.typesToShard(parameters.types());
        Parameters translated = oids.valuesToShard(parameters);
        return types == parameters.types() ? translated : translated.withTypes(types);
    }

    /** Passes on an answer's frames one by one, in the home shard's OIDs. */
    static void forEachFrame(ByteBuf frames, ShardOids oids, Consumer<ByteBuf> action) {
        int[] typesHoldingOids = null;
        int end = frames.writerIndex();
        for (int at = frames.readerIndex(); at < end; ) {
            int next = at + 1 + frames.getInt(at + 1);
            byte type = frames.setIndex(at, next).getByte(at);
            if (type == FromServer.ROW_DESCRIPTION) {
                typesHoldingOids = oids.descriptionToHome(frames);
            } else if (type == FromServer.DATA_ROW && typesHoldingOids != null) {
                oids.rowToHome(frames, typesHoldingOids);
            }
            action.accept(frames);
            at = next;
        }
    }

    @Override
    public void answered(ByteBuf frames) {
        if (run.hasFailed()) {
            return;
        }
        ClientOutput output = run.session.output();
        run.session.worker().countPipelinedRead();
        delivery.acknowledge(output);
        forEachFrame(frames, oids, frame -> {
            if (delivery.describe || frame.getByte(frame.readerIndex()) != FromServer.ROW_DESCRIPTION) {
                output.accept(frame);
            }
        });
        outcome.complete(Forward.DELIVERED);
    }

    @Override
    public void runAlone() {
        if (!run.hasFailed()) {
            Futures.relay(Futures.attempt(alone), outcome);
        }
    }
}
