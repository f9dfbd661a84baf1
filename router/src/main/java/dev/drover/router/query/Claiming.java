package dev.drover.router.query;

import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.Row;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * One run of a {@link dev.drover.planner.query.Step.Claim}. It lists more candidates than it needs, in order, and
 * tries as many at a time as are still wanted. So passing a row that another worker holds costs one query on one shard.
 */
final class Claiming {
    private static final int FIRST_VALUE_OFFSET = Frames.HEADER_BYTES + Short.BYTES + Integer.BYTES;

    private final Execution execution;
    private final Program.Rounds rounds;
    private final Intermediates inputs;
    private final Dispatch dispatch;
    private final Set<Integer> shardsOfBatch = new HashSet<>();
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private ByteBuf unread = Unpooled.EMPTY_BUFFER;
    private int nextChunk;
    private long wanted = Long.MAX_VALUE;

    Claiming(Execution execution, Program.Rounds rounds, Intermediates inputs, Dispatch dispatch) {
        this.execution = execution;
        this.rounds = rounds;
        this.inputs = inputs;
        this.dispatch = dispatch;
    }

    CompletableFuture<Void> run() {
        listCandidates();
        return ended;
    }

    private void listCandidates() {
        Spool found = inputs.renew(rounds.find().id()).spool();
        inputs.get(rounds.triedId()).withdraw();
        CompletableFuture<?> listed = dispatch.readEach(rounds.find(), shard -> true, shard -> marking(found, shard))
                .thenCompose(done -> dispatch.read(
                        rounds.sort(), null, inputs.renew(rounds.sort().id()).spool()));
        after(listed, () -> {
            nextChunk = 0;
            if (spool(rounds.sort().id()).rows() == 0) {
                ended.complete(null);
            } else {
                startBatch();
            }
        });
    }

    /** Puts the shard's id in each row's first column, which the query leaves for it. */
    private static RowSink marking(Spool found, Shard shard) {
        return found.through(frame -> found.accept(
                Unpooled.wrappedBuffer(ByteBufUtil.getBytes(frame)).setInt(FIRST_VALUE_OFFSET, shard.id())));
    }

    private void startBatch() {
        inputs.renew(rounds.batchId());
        shardsOfBatch.clear();
        fillBatch();
    }

    private void fillBatch() {
        Spool candidates = spool(rounds.sort().id());
        Spool batch = spool(rounds.batchId());
        Spool locked = spool(rounds.lock().id());
        while (unread.isReadable() && locked.rows() + batch.rows() < wanted) {
            int length = Byte.BYTES + unread.getInt(unread.readerIndex() + Byte.BYTES);
            add(Row.read(unread.readSlice(length), execution.charset()), batch);
        }
        if (locked.rows() + batch.rows() < wanted && nextChunk < candidates.chunks()) {
            after(candidates.chunk(nextChunk++).thenAccept(chunk -> unread = chunk), this::fillBatch);
        } else if (batch.rows() == 0) {
            listCandidates();
        } else {
            after(
                    dispatch.readEach(rounds.lock(), shard -> shardsOfBatch.contains(shard.id()), shard -> locked),
                    () -> {
                        if (locked.rows() >= wanted) {
                            ended.complete(null);
                        } else {
                            startBatch();
                        }
                    });
        }
    }

    private void add(Row candidate, Spool batch) {
        shardsOfBatch.add(ByteBuffer.wrap(value(candidate, 0)).getInt());
        wanted = ByteBuffer.wrap(value(candidate, 2)).getLong();
        ByteBuf identity = Unpooled.buffer();
        new Row(new byte[][] {value(candidate, 1)}, execution.charset()).write(identity);
        batch.accept(identity.slice());
        spool(rounds.triedId()).accept(identity);
    }

    private static byte[] value(Row row, int column) {
        return Objects.requireNonNull(row.values()[column]);
    }

    private Spool spool(int id) {
        return inputs.get(id).spool();
    }

    /** Chaining each round to the last would keep them all until the end. */
    private void after(CompletableFuture<?> work, Runnable next) {
        work.thenRun(() -> {
                    inputs.requireOpen();
                    next.run();
                })
                .exceptionally(failure -> {
                    ended.completeExceptionally(failure);
                    return null;
                });
    }
}
