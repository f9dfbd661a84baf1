package dev.drover.operations.move;

import dev.drover.operations.rows.Pages;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How far the copy has come and how fast it may go, shared by its workers and the {@link Watch}. */
final class Progress {
    private static final double NANOS_PER_SECOND = 1e9;
    private static final int RUNS_PER_SECOND = 4;

    private final Ledger ledger;
    private volatile @Nullable Long maxBytesPerSecond;
    private boolean copying;
    private long startNanos;
    private long tableBytes;
    private long readBytes;
    private long rows;
    private long bytes;
    /** When the bytes copied so far have been paid for. */
    private long dueNanos = System.nanoTime();

    Progress(Ledger ledger, Move move) {
        this.ledger = ledger;
        maxBytesPerSecond = move.maxBytesPerSecond();
    }

    synchronized void beginCopy(long sizeOfTables) {
        copying = true;
        tableBytes = sizeOfTables;
        startNanos = System.nanoTime();
        dueNanos = startNanos;
    }

    synchronized void copied(long moreRows, long moreBytes, long moreRead) {
        rows += moreRows;
        bytes += moreBytes;
        readBytes += moreRead;
        Long limit = maxBytesPerSecond;
        if (limit != null) {
            long earliest = System.nanoTime() - (long) (NANOS_PER_SECOND / RUNS_PER_SECOND);
            dueNanos = Math.max(dueNanos, earliest) + (long) (moreBytes * NANOS_PER_SECOND / limit);
        }
    }

    synchronized void endCopy() {
        copying = false;
        ledger.set("rows_copied = ?, rows_total = ?, bytes_copied = ?, bytes_total = ?", rows, rows, bytes, bytes);
    }

    /** How much of a table to read at once. */
    long runBytes() {
        Long limit = maxBytesPerSecond;
        return limit == null ? Pages.RUN_BYTES : Math.min(Pages.RUN_BYTES, limit / RUNS_PER_SECOND);
    }

    void throttle(Sessions sessions) {
        for (long left = nanosAhead(); left > 0; left = nanosAhead()) {
            sessions.sleep(Duration.ofNanos(Math.min(left, (long) NANOS_PER_SECOND / 10)));
        }
    }

    /** Takes up a changed limit, and writes the figures to the catalog. */
    synchronized void report(Move now) {
        if (!Objects.equals(maxBytesPerSecond, now.maxBytesPerSecond())) {
            maxBytesPerSecond = now.maxBytesPerSecond();
            dueNanos = System.nanoTime();
        }
        if (copying && readBytes > 0) {
            double seconds = (System.nanoTime() - startNanos) / NANOS_PER_SECOND;
            ledger.set(
                    "rows_copied = ?, bytes_copied = ?, rows_total = greatest(rows_total, ?),"
                            + " bytes_total = greatest(bytes_total, ?), time_left = ? * interval '1 s'",
                    rows,
                    bytes,
                    rows,
                    bytes,
                    Math.round(seconds * (tableBytes - readBytes) / readBytes));
        }
    }

    private synchronized long nanosAhead() {
        return dueNanos - System.nanoTime();
    }
}
