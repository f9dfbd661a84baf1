package dev.drover.router.shadow;

import dev.drover.planner.route.SoleKey;
import dev.drover.planner.sql.Source;
import dev.drover.router.backend.Settings;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import org.jspecify.annotations.Nullable;

/**
 * A statement as the client sent it, and what the real cluster answered.
 *
 * @param sorted whether it asks for an order
 * @param count the rows that it returned or changed
 */
public record Recorded(
        Source source,
        Parameters parameters,
        Formats resultFormats,
        Settings settings,
        @Nullable SoleKey key,
        boolean writes,
        boolean sorted,
        long count,
        RowDigest.Sum rows,
        long nanos) {
    private static final int OVERHEAD_BYTES = 1024;
    private static final int BYTES_PER_ITEM = 32;

    /** Roughly the memory that it keeps alive. */
    long bytes() {
        long bytes = OVERHEAD_BYTES + 4L * source.text().length() + (long) BYTES_PER_ITEM * source.literalCount();
        for (byte[] value : parameters.values()) {
            bytes += BYTES_PER_ITEM + (value == null ? 0 : value.length);
        }
        return bytes;
    }
}
