package dev.drover.router.query;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The rows of one step, kept until later steps have read them. They are DataRow frames in chunks: the last chunk is in
 * memory, and the others in a temporary file. So a connection never has to be read and written at once.
 */
final class Spool implements RowSink {
    static final int CHUNK_BYTES = 256 << 10;

    private static final Logger LOG = LoggerFactory.getLogger(Spool.class);
    private static final int MAX_CHUNKS_UNWRITTEN = 2;
    private static final Executor DISK = Thread.ofVirtual().name("drover-spool")::start;

    private record Extent(long offset, int bytes) {}

    private final Executor loop;
    private final LongConsumer onGrowth;
    private final List<Extent> spilled = new ArrayList<>(0);
    private ByteBuf tail = Unpooled.buffer();
    private long bytes;
    private long rows;
    private int widestRowBytes;
    private int unwritten;
    private boolean closed;
    // Each write waits for the one before, so this completes when all are in the file.
    private CompletableFuture<?> written = CompletableFuture.completedFuture(null);
    private volatile @Nullable FileChannel file;

    /** {@code onGrowth} hears each change of size in bytes, and may throw to refuse a row. */
    Spool(Executor loop, LongConsumer onGrowth) {
        this.loop = loop;
        this.onGrowth = onGrowth;
    }

    long rows() {
        return rows;
    }

    long bytes() {
        return bytes;
    }

    int widestRowBytes() {
        return widestRowBytes;
    }

    /** At least one, which may be empty. */
    int chunks() {
        return spilled.size() + 1;
    }

    /** The last chunk. */
    ByteBuf tail() {
        return tail.slice();
    }

    CompletableFuture<ByteBuf> chunk(int index) {
        if (index == spilled.size()) {
            return CompletableFuture.completedFuture(tail());
        }
        Extent extent = spilled.get(index);
        return written.thenApplyAsync(done -> read(extent), DISK).whenCompleteAsync((chunk, failure) -> {}, loop);
    }

    @Override
    public void accept(ByteBuf frame) {
        if (closed) {
            return;
        }
        if (written.isCompletedExceptionally()) {
            written.join();
        }
        int size = frame.readableBytes();
        onGrowth.accept(size);
        if (tail.isReadable() && tail.readableBytes() + size > CHUNK_BYTES) {
            spill();
        }
        Frames.copy(tail, frame);
        bytes += size;
        rows++;
        widestRowBytes = Math.max(widestRowBytes, size);
    }

    private void spill() {
        ByteBuffer chunk = tail.nioBuffer();
        Extent extent = new Extent(bytes - chunk.remaining(), chunk.remaining());
        spilled.add(extent);
        tail = Unpooled.buffer(CHUNK_BYTES);
        unwritten++;
        written = written.thenRunAsync(() -> write(chunk, extent.offset()), DISK)
                .whenCompleteAsync((done, failure) -> unwritten--, loop);
    }

    @Override
    public boolean isFull() {
        return unwritten >= MAX_CHUNKS_UNWRITTEN;
    }

    @Override
    public void whenDrained(Runnable action) {
        written.whenCompleteAsync((done, failure) -> action.run(), loop);
    }

    void close() {
        if (closed) {
            return;
        }
        closed = true;
        onGrowth.accept(-bytes);
        if (!spilled.isEmpty()) {
            written.whenCompleteAsync((done, failure) -> closeFile(), DISK);
        }
    }

    private FileChannel file() throws IOException {
        FileChannel open = file;
        if (open == null) {
            // Only its owner can read it, and on Unix it has no name from here on, so a crash leaves nothing.
            open = FileChannel.open(Files.createTempFile("drover-", ".rows"), READ, WRITE, DELETE_ON_CLOSE);
            file = open;
        }
        return open;
    }

    private void write(ByteBuffer chunk, long offset) {
        try {
            for (long at = offset; chunk.hasRemaining(); ) {
                at += file().write(chunk, at);
            }
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private ByteBuf read(Extent extent) {
        ByteBuffer chunk = ByteBuffer.allocate(extent.bytes());
        try {
            while (chunk.hasRemaining()) {
                if (file().read(chunk, extent.offset() + chunk.position()) < 0) {
                    throw new EOFException();
                }
            }
        } catch (IOException e) {
            throw failure(e);
        }
        return Unpooled.wrappedBuffer(chunk.array());
    }

    private void closeFile() {
        FileChannel open = file;
        try {
            if (open != null) {
                open.close();
            }
        } catch (IOException e) {
            LOG.warn("Could not close a temporary file", e);
        }
    }

    private static SqlError failure(IOException cause) {
        return SqlError.of(SqlState.IO_ERROR, "the router could not keep an intermediate result in a temporary file")
                .with(SqlError.DETAIL, cause.toString())
                .with(SqlError.HINT, "Give the router a writable folder with enough room, as java.io.tmpdir.");
    }
}
