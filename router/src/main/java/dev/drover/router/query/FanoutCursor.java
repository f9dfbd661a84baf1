package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.query.Step;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Command.Fetch.Direction;
import dev.drover.planner.sql.Quote;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * An SQL cursor over several shards. One that only goes forward streams from them. One that is SCROLL or WITH HOLD is
 * computed at once, and becomes an ordinary cursor on one shard.
 */
public final class FanoutCursor {
    private final Result result;
    private final Formats declaredFormats;
    private final boolean noScroll;
    private long position;
    private boolean atEnd;

    /** Fetches as the rows would, but leaves out those that no longer belong to the cursor. */
    public interface Screen {
        CompletableFuture<Outcome> fetch(RowSource rows, int maxRows, RowSink sink);
    }

    private FanoutCursor(Result result, Formats declaredFormats, boolean noScroll) {
        this.noScroll = noScroll;
        this.result = result;
        this.declaredFormats = declaredFormats;
    }

    /** Whether the cursor is one for {@link #open}, and not for {@link #declareOn}. */
    public static boolean streams(Command.Declare declare) {
        return !declare.hold() && !Boolean.TRUE.equals(declare.scroll());
    }

    public static CompletableFuture<FanoutCursor> open(Execution execution, Step step, Command.Declare declare) {
        Formats formats = declare.binary() ? Formats.BINARY : Formats.TEXT;
        return Futures.attempt(() -> new Run(execution, step, null)
                .open(formats)
                .thenApply(result -> new FanoutCursor(result, formats, declare.scroll() != null)));
    }

    /**
     * Declares a cursor of the same name on the shard, in the client's transaction, that holds all the rows. FETCH,
     * MOVE and CLOSE can then be forwarded there.
     *
     * @param columns the query's, for their names
     */
    public static CompletableFuture<Outcome> declareOn(
            Shard shard, Execution execution, Step step, Command.Declare declare, List<Column> columns) {
        if (columns.isEmpty()) {
            return CompletableFuture.failedFuture(SqlError.refusal(
                    "keep a cursor over several shards that has no columns",
                    "Its rows are kept as one array for each column.",
                    "Select a constant."));
        }
        return Futures.attempt(() -> new Run(execution, step, null)
                .materialise(rows -> execution
                        .join(shard, Access.READ)
                        .thenCompose(link -> rows.placeInCursors(link)
                                .thenCompose(
                                        query -> link.command(declaration(declare, columns, rows.layout(), query))))
                        .thenApply(moved -> new Outcome("DECLARE CURSOR"))));
    }

    /** Reading the cursor through makes the shard keep its rows, so the chunks that they came from can go. */
    private static String declaration(Command.Declare declare, List<Column> columns, Layout layout, String query) {
        String name = Quote.identifier(declare.name());
        String list = Layout.list(
                layout.width(),
                i -> Layout.name(i) + "::" + layout.column(i).modifiedType() + " AS "
                        + Quote.identifier(columns.get(i).name()));
        return "DECLARE " + name + (declare.binary() ? " BINARY" : "") + " SCROLL CURSOR"
                + (declare.hold() ? " WITH HOLD" : "") + " FOR SELECT " + list + " FROM " + query + " AS held"
                + "; MOVE ALL IN " + name + "; MOVE ABSOLUTE 0 IN " + name;
    }

    /** The formats of a FETCH that comes as a simple query. */
    public Formats declaredFormats() {
        return declaredFormats;
    }

    public boolean isOnRow() {
        return position > 0 && !atEnd;
    }

    /** Runs a FETCH or a MOVE. The sink gets the rows that a FETCH would return. */
    public CompletableFuture<Outcome> fetch(Command.Fetch fetch, Formats formats, RowSink sink, Screen screen) {
        return Futures.attempt(() -> advance(fetch, formats, sink, screen))
                .thenApply(rows -> Outcome.of(fetch.move() ? "MOVE" : "FETCH", rows));
    }

    private CompletableFuture<Long> advance(Command.Fetch fetch, Formats formats, RowSink sink, Screen screen) {
        long count = fetch.direction() == Direction.BACKWARD ? -fetch.count() : fetch.count();
        boolean absolute = fetch.direction() == Direction.ABSOLUTE;
        if (count == 0 && (position == 0 || (!absolute && (atEnd || fetch.move())))) {
            return CompletableFuture.completedFuture(position == 0 || atEnd ? 0L : 1L);
        }
        long distance = absolute && count > 0 ? count - position : count;
        if (distance <= 0 && !noScroll) {
            throw SqlError.refusal(
                    "go back in a cursor over several shards",
                    "Its rows stream from the shards, and aren't kept.",
                    "Declare it with SCROLL.");
        }
        if (distance <= 0) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "cursor can only scan forward")
                    .with(SqlError.HINT, "Declare it with SCROLL option to enable backward scan.");
        }
        if (absolute || fetch.direction() == Direction.RELATIVE) {
            return forward(distance - 1, 0, formats, RowSink.DISCARD, screen)
                    .thenCompose(skipped -> forward(1, 0, formats, sink, screen));
        }
        return forward(distance, 0, formats, sink, screen);
    }

    private CompletableFuture<Long> forward(long count, long passed, Formats formats, RowSink sink, Screen screen) {
        if (count == 0 || atEnd) {
            return CompletableFuture.completedFuture(passed);
        }
        int maxRows = count == Command.Fetch.ALL ? 0 : (int) Math.min(count, Integer.MAX_VALUE);
        return read(maxRows, formats, sink, screen).thenCompose(rows -> {
            position += rows;
            return forward(count == Command.Fetch.ALL ? count : count - rows, passed + rows, formats, sink, screen);
        });
    }

    private CompletableFuture<Long> read(int maxRows, Formats formats, RowSink sink, Screen screen) {
        boolean asDeclared = formats.count() <= 1 && formats.isBinary(0) == declaredFormats.isBinary(0);
        return screen.fetch(asDeclared ? result : result.in(formats), maxRows, sink)
                .thenApply(outcome -> {
                    atEnd = !outcome.isSuspended();
                    return outcome.isSuspended() ? maxRows : outcome.rows();
                });
    }

    /** The session calls it at CLOSE, and when the transaction or savepoint that declared the cursor ends. */
    public void close() {
        result.close();
    }
}
