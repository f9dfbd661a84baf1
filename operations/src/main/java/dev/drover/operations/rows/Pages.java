package dev.drover.operations.rows;

import dev.drover.router.catalog.AdminSession;
import java.util.Optional;

/** Hands out a table's pages in runs, to any number of threads. Pages that are added later are left out. */
public final class Pages {
    /** About a tenth of a second's work, which is as long as DDL then waits. */
    public static final long RUN_BYTES = 8 << 20;

    private final long count;
    private final long bytesEach;
    private long next;

    /** Adjacent pages, with an SQL condition that holds for their rows. */
    public record Run(String condition, long bytes) {}

    private Pages(long count, long tableBytes) {
        this.count = count;
        bytesEach = Math.max(1, tableBytes / Math.max(1, count));
    }

    public static Pages of(AdminSession shard, String table) {
        String[] sizes = shard.value(
                        "SELECT concat(coalesce(pg_relation_size(t), 0) / current_setting('block_size')::int, ' ',"
                                + " coalesce(pg_table_size(t), 0)) FROM CAST(? AS regclass) t",
                        table)
                .split(" ", 2);
        return new Pages(Long.parseLong(sizes[0]), Long.parseLong(sizes[1]));
    }

    /** With the values that are stored out of line. */
    public long bytes() {
        return count * bytesEach;
    }

    public synchronized Optional<Run> next(long bytes) {
        if (next >= count) {
            return Optional.empty();
        }
        long first = next;
        next = Math.min(count, first + Math.max(1, bytes / bytesEach));
        return Optional.of(
                new Run("ctid >= '(" + first + ",0)' AND ctid < '(" + next + ",0)'", (next - first) * bytesEach));
    }
}
