package dev.drover.router.shadow;

import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import java.util.zip.CRC32C;

/** Sums up the rows of a result as they pass, so that two results can be compared and neither is kept. */
public final class RowDigest implements RowSink {
    private static final long ODD_MULTIPLIER = 0x9E3779B97F4A7C15L;

    /** {@code inAnyOrder} is the same for the same rows however they are sorted. */
    public record Sum(long rows, long inAnyOrder, long inOrder) {}

    private final CRC32C checksum = new CRC32C();
    private long rows;
    private long inAnyOrder;
    private long inOrder;

    /** Takes any whole frames, and leaves their indexes alone. */
    @Override
    public void accept(ByteBuf frames) {
        for (int at = frames.readerIndex(); at < frames.writerIndex(); ) {
            int bytes = 1 + frames.getInt(at + 1);
            if (frames.getByte(at) == FromServer.DATA_ROW) {
                checksum.reset();
                checksum.update(frames.nioBuffer(at, bytes));
                // A CRC is linear, so values that changed places between rows could cancel out in a plain sum.
                long mixed = (checksum.getValue() + 1) * ODD_MULTIPLIER;
                mixed = (mixed ^ mixed >>> Integer.SIZE) * ODD_MULTIPLIER;
                rows++;
                inAnyOrder += mixed;
                inOrder = inOrder * ODD_MULTIPLIER + mixed;
            }
            at += bytes;
        }
    }

    /** The rows since the last call. */
    public Sum take() {
        Sum sum = new Sum(rows, inAnyOrder, inOrder);
        rows = 0;
        inAnyOrder = 0;
        inOrder = 0;
        return sum;
    }
}
