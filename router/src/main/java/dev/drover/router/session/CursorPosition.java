package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.route.TableSet;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.write.PositionColumns;
import dev.drover.planner.write.WriteSql;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.GrantedRights;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.query.FanoutCursor;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The row on which a cursor over several shards stands. For WHERE CURRENT OF, that row's shard gets a cursor of the same
 * name that stands on it too, so PostgreSQL runs the write as it came.
 */
final class CursorPosition {
    private final PositionColumns columns;
    private final Run query;
    private final Set<Shard> standIns = new LinkedHashSet<>();
    private @Nullable Row current;

    private CursorPosition(PositionColumns columns, Run query) {
        this.columns = columns;
        this.query = query;
    }

    /** Empty unless the query locks tables, the role may read where their rows are, and that can be planned. */
    static CompletableFuture<Optional<CursorPosition>> of(Run declared) {
        PositionColumns columns =
                PositionColumns.of(declared.plan().resolution()).orElse(null);
        if (columns == null) {
            return CompletableFuture.completedFuture(Optional.empty());
        }
        Source source = WriteSql.statement(columns.query().render(declared.source()), declared.source());
        Run query = declared.inner(
                source, declared.parameters(), declared.resultFormats().withText(columns.count()));
        Shard first = declared.session.dispatcher().shards(declared).first();
        return GrantedRights.ask(declared, first, columns.rightsSql())
                .thenCompose(allowed -> !allowed
                        ? CompletableFuture.completedFuture(Optional.empty())
                        : query.session
                                .dispatcher()
                                .place(query, false)
                                .thenCompose(shards -> Spread.prepare(query, shards))
                                .thenApply(described -> Spread.stepOrNull(query) == null
                                        ? Optional.empty()
                                        : Optional.of(new CursorPosition(columns, query))));
    }

    /** What to open in place of the client's query. */
    Run query() {
        return query;
    }

    /** As {@link FanoutCursor#fetch}. A MOVE must see its rows too. */
    CompletableFuture<Outcome> fetch(
            FanoutCursor rows, Command.Fetch fetch, Formats formats, RowSink client, FanoutCursor.Screen screen) {
        RowSink sink = hiddenFrom(fetch.move() ? RowSink.DISCARD : client);
        return rows.fetch(fetch, formats.withText(columns.count()), sink, screen)
                .thenApply(outcome -> {
                    current = rows.isOnRow() ? current : null;
                    return outcome;
                });
    }

    /** As {@link PositionColumns#unplaced}. */
    TableSet unplaced() {
        return columns.unplaced();
    }

    /** Takes the position off each row. */
    RowSink hiddenFrom(RowSink client) {
        return client.through(frame -> {
            Row row = Row.read(frame, query.charset());
            current = positionIn(row);
            ByteBuf shorter = Unpooled.buffer();
            new Row(Arrays.copyOf(row.values(), row.values().length - columns.count()), row.charset()).write(shorter);
            client.accept(shorter);
        });
    }

    private Row positionIn(Row row) {
        byte[] @Nullable [] values = row.values();
        return new Row(Arrays.copyOfRange(values, values.length - columns.count(), values.length), row.charset());
    }

    /** Whether all that a row of the query has locked is still the latest version. */
    CompletableFuture<Boolean> isCurrent(Run fetch, ByteBuf frame) {
        Row row = positionIn(Row.read(frame, query.charset()));
        String sql = IntStream.range(0, columns.tables().size())
                .mapToObj(table -> "drover.is_current(" + arguments(row, table) + ")")
                .collect(Collectors.joining(" AND ", "SELECT ", ""));
        return shardOf(fetch, row)
                .thenCompose(shard -> fetch.join(shard, Access.READ))
                .thenCompose(link -> link.rows(Request.of(sql)))
                .thenApply(answer -> answer.getFirst().isTrue(0));
    }

    /** Gives the write's shard. */
    CompletableFuture<Shard> standIn(Run write, String name) {
        int table = columns.writtenBy(write.plan().resolution(), name);
        Row row = current;
        if (row == null) {
            throw SqlError.of(SqlState.INVALID_CURSOR_STATE, "cursor \"" + name + "\" is not positioned on a row");
        }
        return shardOf(write, row).thenCompose(shard -> {
            standIns.add(shard);
            String sql = "SELECT drover.open_stand_in(" + Quote.literal(name) + ", " + arguments(row, table) + ")";
            return write.join(shard, Access.WRITE)
                    .thenCompose(link -> link.command(sql))
                    .thenApply(opened -> shard);
        });
    }

    private CompletableFuture<Shard> shardOf(Run asker, Row row) {
        Run locating = asker.inner(Source.of(columns.locating(row::textOrNull)), Parameters.NONE, Formats.TEXT);
        return asker.session.dispatcher().place(locating, false).thenApply(shards -> {
            if (shards.size() != 1
                    || !shards.equals(locating.plan().footprint().shards(query.map(), locating.arguments()))) {
                throw SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not serialize access due to concurrent update")
                        .with(SqlError.DETAIL, "The cursor's row has moved to another shard.");
            }
            return shards.first();
        });
    }

    /** The table, and the two parts of what drover.place_of gave: the row's partition and its ctid. */
    private String arguments(Row row, int table) {
        String place = row.text(columns.placeColumn(table));
        int ctidEnd = place.indexOf(')') + 1;
        return Stream.of(
                        columns.tables().get(table).name().sql(), place.substring(ctidEnd), place.substring(0, ctidEnd))
                .map(Quote::literal)
                .collect(Collectors.joining(", "));
    }

    /** The end of the transaction closes them by itself. */
    CompletableFuture<?> closeStandIns(Run run, String name) {
        return run.join(List.copyOf(standIns), Access.READ)
                .thenCompose(links -> Futures.all(links.stream()
                        .map(link -> link.command("SELECT drover.close_stand_in(" + Quote.literal(name) + ")"))
                        .toList()));
    }
}
