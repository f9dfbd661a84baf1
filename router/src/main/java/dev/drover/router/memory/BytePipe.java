package dev.drover.router.memory;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A bounded buffer for one direction of a connection. The client's thread blocks on it ({@link #read}, {@link #write});
 * the event loop never does ({@link #offer}, {@link #drainTo}), and is woken when there is something for it to do.
 */
final class BytePipe {
    static final int CAPACITY_BYTES = 128 * 1024;

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final ByteBuf bytes = Unpooled.buffer(1024, CAPACITY_BYTES);
    private final Vigil vigil = new Vigil(() -> available() > 0 || isClosed());
    private final Runnable wakeLoop;
    private boolean loopHasMore;
    /** For looking without the lock. It lags between an offer and its signal. */
    private volatile int readable;

    private volatile boolean closed;

    BytePipe(Runnable wakeLoop) {
        this.wakeLoop = wakeLoop;
    }

    /** Blocks for at least one byte, for ever if the timeout is 0. Returns -1 once the pipe is closed and empty. */
    int read(byte[] target, int offset, int length, int timeoutMillis) throws IOException {
        if (readable > 0) {
            return take(target, offset, length, timeoutMillis);
        }
        vigil.begin();
        try {
            return take(target, offset, length, timeoutMillis);
        } finally {
            vigil.end();
        }
    }

    private int take(byte[] target, int offset, int length, int timeoutMillis) throws IOException {
        lock.lock();
        try {
            long nanosLeft = timeoutMillis == 0 ? Long.MAX_VALUE : TimeUnit.MILLISECONDS.toNanos(timeoutMillis);
            while (!bytes.isReadable()) {
                if (closed) {
                    return -1;
                }
                if (nanosLeft <= 0) {
                    throw new SocketTimeoutException("Read timed out");
                }
                nanosLeft = await(nanosLeft);
            }
            int count = Math.min(length, bytes.readableBytes());
            bytes.readBytes(target, offset, count);
            readable = bytes.readableBytes();
            if (loopHasMore && bytes.readableBytes() <= CAPACITY_BYTES / 2) {
                loopHasMore = false;
                wakeLoop.run();
            }
            return count;
        } finally {
            lock.unlock();
        }
    }

    /** Blocks until the pipe has taken every byte. */
    void write(byte[] source, int offset, int length) throws IOException {
        for (int done = 0; done < length; ) {
            done += writeSome(source, offset + done, length - done);
            wakeLoop.run();
        }
    }

    private int writeSome(byte[] source, int offset, int length) throws IOException {
        lock.lock();
        try {
            while (!closed && bytes.readableBytes() == CAPACITY_BYTES) {
                await(Long.MAX_VALUE);
            }
            if (closed) {
                throw new SocketException("Socket closed");
            }
            int count = makeRoom(length);
            bytes.writeBytes(source, offset, count);
            readable = bytes.readableBytes();
            return count;
        } finally {
            lock.unlock();
        }
    }

    /** Takes as much as fits, and says how much that was. The reader sees it at the latest after {@link #signal}. */
    int offer(ByteBuf source) {
        lock.lock();
        try {
            int count = makeRoom(source.readableBytes());
            bytes.writeBytes(source, source.readerIndex(), count);
            loopHasMore = count < source.readableBytes();
            return count;
        } finally {
            lock.unlock();
        }
    }

    void drainTo(ByteBuf target) {
        lock.lock();
        try {
            target.writeBytes(bytes);
            readable = 0;
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }

    int available() {
        return readable;
    }

    void signal() {
        lock.lock();
        try {
            changed.signalAll();
            readable = bytes.readableBytes();
        } finally {
            lock.unlock();
        }
    }

    /** What is in the pipe can still be read. */
    void close() {
        closed = true;
        signal();
    }

    boolean isClosed() {
        return closed;
    }

    private int makeRoom(int wanted) {
        if (!bytes.isReadable() || bytes.writableBytes() < wanted) {
            bytes.discardReadBytes();
        }
        return Math.min(wanted, bytes.maxWritableBytes());
    }

    /** As on a real socket, an interrupt ends only a virtual thread's wait. Another thread keeps it for later. */
    @SuppressWarnings("WaitNotInLoop") // Both callers loop.
    private long await(long nanos) throws InterruptedIOException {
        boolean isVirtual = Thread.currentThread().isVirtual();
        boolean interrupted = !isVirtual && Thread.interrupted();
        long startNanos = System.nanoTime();
        try {
            if (nanos == Long.MAX_VALUE) {
                changed.await();
                return nanos;
            }
            return changed.awaitNanos(nanos);
        } catch (InterruptedException e) {
            interrupted = true;
            if (isVirtual) {
                throw new InterruptedIOException("Interrupted while waiting for the router");
            }
            return nanos == Long.MAX_VALUE ? nanos : nanos - (System.nanoTime() - startNanos);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
