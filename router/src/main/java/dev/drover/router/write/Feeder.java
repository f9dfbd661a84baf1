package dev.drover.router.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.write.Keys;
import dev.drover.planner.write.Wholeness;
import dev.drover.planner.write.WritePlan;
import dev.drover.planner.write.WriteSql;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.query.Layout;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Inserts a source's rows: it fetches a batch, deals it out by key, and gives each shard its part as arrays. */
final class Feeder {
    private static final int BATCH_BYTES = 1 << 20;
    private static final int FIRST_FETCH_ROWS = 64;
    private static final int MAX_FETCH_ROWS = 20_000;

    private final Execution execution;
    private final WritePlan.Intake intake;
    private final @Nullable Relation table;
    private final Layout fetched;

    /** The fetched columns, then the defaults of placing columns that they lack, any ids, and the row's number if rows are returned. */
    private final Layout sent;

    private final RowSource source;
    private final WriteResult result;
    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private Batch batch = new Batch();
    private long rowsSent;
    private @Nullable Shard ofLastRow;

    /** A batch's values of one placing column, and its defaults if the rows lack the column. */
    private record Found(List<Key> keys, List<StoredKey> defaults) {}

    private Feeder(
            Execution execution,
            WritePlan.Intake intake,
            Layout fetched,
            Layout sent,
            RowSource source,
            WriteResult result) {
        this.execution = execution;
        this.intake = intake;
        this.fetched = fetched;
        this.sent = sent;
        this.source = source;
        this.result = result;
        table = intake.destination().table();
    }

    /** Opens a query whose rows are to come in the layout's binary forms. */
    static CompletableFuture<RowSource> open(Execution execution, String query, Layout layout) {
        return execution.nested(
                WriteSql.statement(layout.sending(query), execution.source()), execution.parameters(), Formats.BINARY);
    }

    /** @param query has the columns of the source's rows, which come in the layout's binary forms */
    static CompletableFuture<Void> feed(
            Execution execution,
            WritePlan.Intake intake,
            String query,
            Layout layout,
            RowSource source,
            WriteResult result) {
        String more = intake.placing().stream()
                        .filter(placing -> placing.defaultSql() != null)
                        .map(placing -> ", NULL::" + Keys.typeSql(placing.column()))
                        .collect(Collectors.joining())
                + ", NULL::pg_catalog.int8".repeat(intake.idSql().size())
                + (intake.destination().reply().returnsRows() ? ", NULL::pg_catalog.int8" : "");
        CompletableFuture<Layout> sent = more.isEmpty()
                ? CompletableFuture.completedFuture(layout)
                : Layout.of(execution, "SELECT q.*" + more + " FROM (" + query + ") q", execution.parameters());
        return sent.thenCompose(wide -> {
                    Feeder feeder = new Feeder(execution, intake, layout, wide, source, result);
                    feeder.fetch(FIRST_FETCH_ROWS);
                    return feeder.done;
                })
                .whenComplete((fed, failure) -> source.close());
    }

    private void fetch(int rows) {
        Futures.attempt(() -> source.fetch(rows, this::keep))
                .thenCompose(outcome -> {
                    int next = Math.clamp((long) BATCH_BYTES * batch.rows() / (batch.bytes() + 1), 1, MAX_FETCH_ROWS);
                    boolean last = !outcome.isSuspended();
                    return (last ? insert() : insertIfFull()).thenRun(() -> {
                        if (last) {
                            done.complete(null);
                        } else {
                            execution.loop().execute(() -> fetch(next));
                        }
                    });
                })
                .exceptionally(failure -> {
                    done.completeExceptionally(failure);
                    return null;
                });
    }

    private void keep(ByteBuf frame) {
        SqlError refusal = intake.ifSeveralRows();
        if (refusal != null && rowsSent + batch.rows() > 0) {
            throw refusal;
        }
        Wholeness whole = intake.wholeness();
        Batch.requireRoom(execution, batch.bytes(), whole == null ? "Its rows are very large." : whole.why());
        execution.hold((long) batch.bytes() + frame.readableBytes());
        batch.add(frame);
    }

    private CompletableFuture<Void> insertIfFull() {
        Wholeness whole = intake.wholeness();
        if (whole == null && batch.bytes() >= BATCH_BYTES / 2) {
            return insert();
        }
        if (whole != null && whole.mayTryParts() && batch.freeBytes() < 2 * BATCH_BYTES) {
            return Failures.reworded(
                    insert(),
                    error -> Wholeness.mayLackLaterRow(error) ? Batch.tooLarge(whole.whyAfter(error)) : error);
        }
        return CompletableFuture.completedFuture(null);
    }

    private CompletableFuture<Void> insert() {
        Batch rows = batch;
        batch = new Batch();
        if (rows.rows() == 0 && rowsSent > 0) {
            return CompletableFuture.completedFuture(null);
        }
        List<Found> found = new ArrayList<>();
        CompletableFuture<Void> all = CompletableFuture.completedFuture(null);
        for (WritePlan.Placing placing : intake.placing()) {
            all = all.thenCompose(previous -> find(placing, rows)).thenAccept(found::add);
        }
        List<Column> placed =
                intake.placing().stream().map(WritePlan.Placing::column).toList();
        return all.thenCompose(known -> drawIds(rows.rows()))
                .thenCompose(ids -> result.insert(intake.destination(), deal(rows, found, ids)))
                .thenCompose(inserted -> LastDraw.ofInsert(
                        execution,
                        table,
                        placed,
                        intake.idSql().isEmpty() ? ofLastRow : execution.map().home()));
    }

    private CompletableFuture<List<Row>> drawIds(int count) {
        if (intake.idSql().isEmpty()) {
            return CompletableFuture.completedFuture(List.of());
        }
        String sql =
                "SELECT " + String.join(", ", intake.idSql()) + " FROM pg_catalog.generate_series(1, " + count + ")";
        return execution
                .join(execution.map().home(), Access.READ)
                .thenCompose(link -> link.rows(Request.of(sql, Parameters.NONE, Formats.BINARY)));
    }

    /** Unless the router can read every value, it asks for them all. */
    private CompletableFuture<Found> find(WritePlan.Placing placing, Batch rows) {
        Column column = placing.column();
        Function<List<StoredKey>, List<Key>> asStored =
                values -> values.stream().map(value -> value.in(column)).toList();
        if (placing.defaultSql() != null) {
            return StoredKey.draw(execution, column, placing.defaultSql(), rows.rows(), "k")
                    .thenApply(drawn -> new Found(asStored.apply(drawn), drawn));
        }
        List<Key> keys = read(placing, rows);
        if (keys.size() == rows.rows()) {
            return CompletableFuture.completedFuture(new Found(keys, List.of()));
        }
        String from = "(SELECT CAST(" + Batch.column(placing.place()) + " AS " + Keys.typeSql(column) + ") AS k FROM "
                + fetched.inline(0) + " AS input) AS keys";
        return StoredKey.ask(execution, "NULL", from, fetched.withArrays(Parameters.NONE, rows.frames()))
                .thenApply(answers -> new Found(asStored.apply(answers), List.of()));
    }

    /** It stops at the first value that it isn't sure of. */
    private List<Key> read(WritePlan.Placing placing, Batch rows) {
        KeyReader reader = placing.column().storedReader();
        List<Key> keys = new ArrayList<>();
        ByteBuf frames = rows.frames();
        while (keys.size() < rows.rows() && KeyType.ofOrderedOid(fetched.typeOid(placing.place())) == reader.type()) {
            ByteBuf values = Frames.body(Batch.next(frames)).skipBytes(Short.BYTES);
            for (int column = 0; column < placing.place(); column++) {
                values.skipBytes(Math.max(0, values.readInt()));
            }
            byte[] value = Frames.readValue(values);
            Key key = value == null ? Key.NULL : reader.ofBinaryFormat(value, 0, value.length, execution.charset());
            if (key.equals(Key.UNSURE)) {
                break;
            }
            keys.add(key);
        }
        return keys;
    }

    private List<ShardRequest> deal(Batch rows, List<Found> found, List<Row> ids) {
        Map<Shard, Batch> parts = new TreeMap<>(Comparator.comparingInt(Shard::id));
        ByteBuf frames = rows.frames();
        ByteBuf more = Unpooled.buffer();
        for (int row = 0; row < rows.rows(); row++) {
            for (Found column : found) {
                if (!column.defaults.isEmpty()) {
                    Frames.writeValue(more, column.defaults.get(row).value());
                }
            }
            for (int id = 0; id < intake.idSql().size(); id++) {
                Frames.writeValue(more, ids.get(row).values()[id]);
            }
            if (intake.destination().reply().returnsRows()) {
                more.writeInt(Long.BYTES).writeLong(rowsSent);
            }
            rowsSent++;
            ofLastRow = owner(
                    found.isEmpty() ? Key.NULL : found.getFirst().keys.get(row),
                    found.size() < 2 ? Key.NULL : found.getLast().keys.get(row));
            parts.computeIfAbsent(ofLastRow, shard -> new Batch())
                    .add(Batch.next(frames), sent.width() - fetched.width(), more);
            more.clear();
        }
        if (table != null && !parts.isEmpty()) {
            execution.inserted(table.keyspace(), found.getFirst().keys.getLast());
        }
        if (parts.isEmpty()) {
            // PostgreSQL checks rights and fires a statement's triggers even for no rows.
            parts.put(owner(Key.NULL, Key.NULL), new Batch());
        }
        String sql = sql();
        List<ShardRequest> statements = new ArrayList<>();
        parts.forEach((shard, part) -> statements.add(new ShardRequest(
                shard,
                Request.of(sql, sent.withArrays(execution.parameters(), part.frames()), result.numberedFormats()))));
        return statements;
    }

    private Shard owner(Key key, Key bucket) {
        return table == null ? execution.map().home() : execution.map().owner(table.keyspace(), key, bucket);
    }

    private String sql() {
        WritePlan.Destination destination = intake.destination();
        boolean numbered = destination.reply().returnsRows();
        List<String> values = new ArrayList<>();
        int stored = intake.shardsFillDefaults() ? fetched.width() : sent.width() - (numbered ? 1 : 0);
        for (int i = intake.padded() ? 1 : 0; i < stored; i++) {
            values.add(Batch.column(i));
        }
        String number = numbered ? " WHERE " + Keys.note(Batch.column(sent.width() - 1)) + " IS NOT NULL" : "";
        // OFFSET keeps the noting of a row's number above the rows, however PostgreSQL plans them.
        return destination.head().render(execution.source()) + "SELECT " + String.join(", ", values)
                + " FROM (SELECT * FROM "
                + sent.inline(execution.parameters().count()) + " AS arrays OFFSET 0) AS input" + number
                + destination.tail().render(execution.source());
    }
}
