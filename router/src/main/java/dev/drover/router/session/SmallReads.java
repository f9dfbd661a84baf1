package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Pace;
import dev.drover.router.backend.SharedRead;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardOids;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The short reads of a plan over several shards: pipelined with other clients' once they have proved short. */
final class SmallReads {
    private final Run run;
    private final List<ShardRequest> reads;
    private final List<? extends RowSink> sinks;
    private final Pace pace;
    private long resultBytes;

    SmallReads(Run run, List<ShardRequest> reads, List<? extends RowSink> sinks) {
        this.run = run;
        this.reads = reads;
        this.sinks = sinks;
        pace = ShapeNotes.of(run.plan()).paceOfReads(reads.size());
    }

    CompletableFuture<List<Outcome>> run() {
        if (!pace.qualifies()
                || !run.gatesToConfirm.isEmpty()
                || !run.mayDetach()
                || !Pipelined.isAllowed(run.session)) {
            return readAlone();
        }
        Set<Shard> shards = new HashSet<>();
        reads.forEach(read -> shards.add(read.shard()));
        return Snapshots.<List<Optional<ByteBuf>>>together(
                        run,
                        shards,
                        () -> Futures.all(reads.stream().map(this::share).toList()),
                        late -> {})
                .thenCompose(answers -> answers.contains(Optional.<ByteBuf>empty())
                        ? readAlone()
                        : CompletableFuture.completedFuture(deliver(answers)));
    }

    private CompletableFuture<Optional<ByteBuf>> share(ShardRequest read) {
        CompletableFuture<Optional<ByteBuf>> answer = new CompletableFuture<>();
        SharedRead.Recipient recipient = new SharedRead.Recipient() {
            @Override
            public void answered(ByteBuf frames) {
                byte[] copy = new byte[frames.readableBytes()];
                frames.readBytes(copy);
                answer.complete(Optional.of(Unpooled.wrappedBuffer(copy)));
            }

            @Override
            public void runAlone() {
                answer.complete(Optional.empty());
            }
        };
        Request request = read.request();
        ShardOids oids = run.oids(read.shard());
        Parameters parameters = Pipelined.toShard(request.parameters(), oids);
        boolean describe = oids.mayChangeRows(request.resultFormats());
        Object context = request.reusable() && run.statement().isTimeless() ? run.parseContext() : null;
        SharedRead shared = new SharedRead(
                run.confine(request.sql(), read.shard()),
                parameters,
                request.resultFormats(),
                context,
                describe,
                pace,
                recipient);
        if (!run.session.pool(read.shard()).share(run.session.settings().effective(), shared)) {
            recipient.runAlone();
        }
        return answer;
    }

    private List<Outcome> deliver(List<Optional<ByteBuf>> answers) {
        run.attempt.requireAlive();
        List<Outcome> outcomes = new ArrayList<>(reads.size());
        for (int i = 0; i < reads.size(); i++) {
            RowSink sink = sinks.get(i);
            Consumer<ByteBuf> take = frame -> {
                byte type = frame.getByte(frame.readerIndex());
                if (type == FromServer.DATA_ROW) {
                    sink.accept(frame);
                } else if (type == FromServer.COMMAND_COMPLETE) {
                    outcomes.add(Outcome.read(frame, run.charset()));
                }
            };
            Pipelined.forEachFrame(
                    answers.get(i).orElseThrow(), run.oids(reads.get(i).shard()), take);
        }
        return outcomes;
    }

    private CompletableFuture<List<Outcome>> readAlone() {
        return run.openTogether(reads).thenCompose(portals -> {
            long startNanos = System.nanoTime();
            List<CompletableFuture<Outcome>> outcomes = new ArrayList<>(portals.size());
            for (int i = 0; i < portals.size(); i++) {
                outcomes.add(portals.get(i).fetch(0, counting(sinks.get(i))));
            }
            return Futures.all(outcomes).thenApply(all -> {
                pace.ranAlone(System.nanoTime() - startNanos, resultBytes);
                portals.forEach(ShardPortal::close);
                return all;
            });
        });
    }

    private RowSink counting(RowSink sink) {
        return new RowSink() {
            @Override
            public void accept(ByteBuf frame) {
                resultBytes += frame.readableBytes();
                sink.accept(frame);
            }

            @Override
            public boolean isFull() {
                return sink.isFull();
            }

            @Override
            public void whenDrained(Runnable action) {
                sink.whenDrained(action);
            }
        };
    }
}
