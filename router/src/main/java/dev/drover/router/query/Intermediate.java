package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One input's rows, and the three ways to hand them to a query: as its own parameters if they are few; else in a
 * temporary table, which has statistics and indexes; else in cursors, which any transaction can hold.
 */
final class Intermediate {
    private static final int MAX_UNINDEXED_ROWS = 100;
    private static final int MAX_INDEXED_ROW_BYTES = 2000;
    private static final long MAX_CURSOR_BYTES = 256L << 20;
    private static final String MAY_MAKE_TABLES =
            "SELECT pg_catalog.has_database_privilege(pg_catalog.current_database(), 'TEMPORARY')";
    private static final AtomicLong NAMES = new AtomicLong();

    private final Layout layout;
    private final List<Integer> lookupColumns;
    private final Spool spool;
    private final Map<Shard, CompletableFuture<String>> onBorrowed = new HashMap<>();
    private final Map<Shard, CompletableFuture<String>> inTransaction = new HashMap<>();
    private final List<Runnable> cursorClosers = new ArrayList<>(0);
    private @Nullable String name;

    Intermediate(Layout layout, List<Integer> lookupColumns, Spool spool) {
        this.layout = layout;
        this.lookupColumns = lookupColumns;
        this.spool = spool;
    }

    Layout layout() {
        return layout;
    }

    Spool spool() {
        return spool;
    }

    boolean fitsInParameters() {
        return spool.chunks() == 1 && (lookupColumns.isEmpty() || spool.rows() <= MAX_UNINDEXED_ROWS);
    }

    /** Sends the rows to a borrowed link, once, and gives a subquery for them. */
    CompletableFuture<String> placeInTable(ShardLink link) {
        return onBorrowed.computeIfAbsent(
                link.shard(),
                absent -> link.rows(Request.of(MAY_MAKE_TABLES))
                        .thenCompose(answer -> answer.getFirst().isTrue(0) ? fillTable(link) : fillCursors(link)));
    }

    /** Sends the rows to a link of the client's transaction, once, and gives {@link #cursorQuery}. */
    CompletableFuture<String> placeInCursors(ShardLink link) {
        return inTransaction.computeIfAbsent(link.shard(), absent -> fillCursors(link));
    }

    /** A subquery that can be bound before the rows are known. */
    String cursorQuery() {
        String columns = Layout.list(
                layout.width(), i -> Layout.name(i) + " " + layout.column(i).arrayType());
        return layout.restored(layout.elements(Layout::name) + " FROM drover.input_chunks('" + name() + "') AS chunk("
                + columns + ")");
    }

    private CompletableFuture<String> fillTable(ShardLink link) {
        String table = "pg_temp." + name();
        String elements = layout.elements(i -> "$" + (i + 1));
        StringBuilder tuning = new StringBuilder();
        for (int column : lookupColumns) {
            if (layout.column(column).indexable() && spool.widestRowBytes() <= MAX_INDEXED_ROW_BYTES) {
                tuning.append("CREATE INDEX ON " + table + " (" + Layout.name(column) + "); ");
            }
        }
        // A smaller sample than the default takes a tenth of the time, and is enough to order joins.
        tuning.append("ALTER TABLE " + table + " ")
                .append(Layout.list(layout.width(), i -> "ALTER " + Layout.name(i) + " SET STATISTICS 10"))
                .append("; ANALYZE " + table);
        return send(link, i -> (i == 0 ? "CREATE TABLE " + table + " AS " : "INSERT INTO " + table + " ") + elements)
                .thenCompose(sent -> link.command(tuning.toString()))
                .thenApply(tuned -> layout.restored("SELECT * FROM " + table));
    }

    private CompletableFuture<String> fillCursors(ShardLink link) {
        if (spool.bytes() > MAX_CURSOR_BYTES) {
            return CompletableFuture.failedFuture(SqlError.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "an intermediate result of " + (spool.bytes() >> 20)
                                    + " MB is too large for a shard's memory")
                    .with(
                            SqlError.DETAIL,
                            "Where no temporary table can hold it, the limit is " + (MAX_CURSOR_BYTES >> 20) + " MB.")
                    .with(
                            SqlError.HINT,
                            "Run the query outside a transaction block, without row locks or volatile functions, as a"
                                    + " role with the TEMPORARY privilege."));
        }
        String prefix = name() + "_";
        int chunks = spool.chunks();
        cursorClosers.add(() -> {
            for (int i = 0; i <= chunks; i++) {
                link.closePortal(prefix + i);
            }
        });
        String arrays = Layout.list(layout.width(), i -> "$" + (i + 1));
        CompletableFuture<?> count =
                Futures.attempt(() -> link.run(Request.of(declare(prefix + 0) + chunks), RowSink.DISCARD));
        return send(link, i -> declare(prefix + (i + 1)) + arrays, 0, count).thenApply(sent -> cursorQuery());
    }

    private static String declare(String cursor) {
        return "DECLARE " + cursor + " SCROLL CURSOR FOR SELECT ";
    }

    private CompletableFuture<Void> send(ShardLink link, IntFunction<String> sql) {
        return send(link, sql, 0, CompletableFuture.completedFuture(null));
    }

    /** Runs a statement for each chunk, and keeps one chunk ahead of the shard. */
    private CompletableFuture<Void> send(
            ShardLink link, IntFunction<String> sql, int index, CompletableFuture<?> before) {
        if (index == spool.chunks()) {
            return before.thenRun(() -> {});
        }
        return spool.chunk(index).thenCompose(chunk -> {
            Request request = Request.of(sql.apply(index), layout.withArrays(Parameters.NONE, chunk), Formats.TEXT);
            CompletableFuture<?> sent = link.run(request.withoutNotices(), RowSink.DISCARD);
            return before.thenCompose(done -> send(link, sql, index + 1, sent));
        });
    }

    private String name() {
        if (name == null) {
            name = "drover_input_" + NAMES.incrementAndGet();
        }
        return name;
    }

    /** Forgets the copies on shards, as it must before it gets more rows. */
    void withdraw() {
        cursorClosers.forEach(Runnable::run);
        cursorClosers.clear();
        onBorrowed.clear();
        inTransaction.clear();
        name = null;
    }

    void close() {
        withdraw();
        spool.close();
    }
}
