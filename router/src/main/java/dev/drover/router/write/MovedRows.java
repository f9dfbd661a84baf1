package dev.drover.router.write;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.write.Carrying;
import dev.drover.planner.write.WrittenRows;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Runs a write that may give rows keys of other shards, and then carries those rows to their owners in the client's
 * transaction. None arrives before every shard has run the write, so none is written twice. The shards' side is in
 * {@code carrying.sql}.
 */
final class MovedRows {
    /** The function accepts this text alone. */
    private static final Request TAKE =
            Request.of("SELECT * FROM drover.take_leaving_rows()").prepared().withoutNotices();

    private final Execution execution;
    private final Keyspace keyspace;

    /** SQL for the name under which shards note the keys that rows give up, which is empty if they needn't. */
    private final String vacating;

    private final Set<Shard> senders = new TreeSet<>(Comparator.comparingInt(Shard::id));
    private final Set<Shard> receivers = new TreeSet<>(Comparator.comparingInt(Shard::id));

    private record Place(Key key, int bucketHash) {}

    private MovedRows(Execution execution, Keyspace keyspace) {
        this.execution = execution;
        this.keyspace = keyspace;
        vacating = carrying(execution).watchesOldKeys() ? WrittenRows.Steps.VACATED_KEYS.newRun() : "''";
    }

    static Carrying carrying(Execution execution) {
        return execution.plan().across(execution.source(), Carrying.class, Carrying::of);
    }

    /**
     * A row that the guard doesn't record fails with its error, which {@link #refusal} explains.
     *
     * @param write has changed all its rows, on no other shards than these, when its future completes
     */
    static <T> CompletableFuture<T> carriedAfter(
            Execution execution, List<Shard> shards, Supplier<CompletableFuture<T>> write) {
        Keyspace keyspace = carrying(execution).keyspace();
        if (keyspace == null) {
            return write.get();
        }
        MovedRows moved = new MovedRows(execution, keyspace);
        return moved.onEach(shards, link -> link.run(moved.expectation(), RowSink.DISCARD))
                .thenCompose(expected -> write.get())
                .thenCompose(written -> moved.carry(shards).thenApply(carried -> written));
    }

    private Request expectation() {
        Carrying carrying = carrying(execution);
        Request request =
                Request.of("SELECT drover.expect_leaving_rows(" + carrying.neverInserts() + ", " + vacating + ")");
        return carrying.watchesOldKeys() ? request : request.prepared();
    }

    private static boolean needsNewShard(Execution execution) {
        return execution.plan().usesRowsOfKey() || carrying(execution).readsBesideRow();
    }

    static SqlError refusal(Execution execution) {
        return SqlError.refusal(
                "move a row to another shard in this statement",
                needsNewShard(execution)
                        ? "A trigger, a policy, a check, a view, RETURNING or a cascade within the table uses other "
                                + "rows of the row's key, and would look for them on the old shard."
                        : "The row is changed twice, or also changes partitions in a statement that inserts, or MERGE "
                                + "inserts it with another key than it looked for.",
                "Insert the row under its new key and delete the old one, in one transaction.");
    }

    private CompletableFuture<?> carry(List<Shard> from) {
        return Failures.reworded(
                onEach(from, link -> deliver(link.open(TAKE)))
                        .thenCompose(staged -> onEach(receivers, this::insert))
                        .thenCompose(inserted -> onEach(senders, this::passOnNotes)),
                // The context of an error can list a call's parameters.
                error -> error.with(SqlError.CONTEXT, null).with(SqlError.POSITION, null));
    }

    private CompletableFuture<?> onEach(Collection<Shard> shards, Function<ShardLink, CompletableFuture<?>> work) {
        return execution
                .join(List.copyOf(shards), Access.READ)
                .thenCompose(links -> Futures.all(links.stream().map(work).toList()));
    }

    /** The router holds one parcel of each shard at a time. */
    private CompletableFuture<Void> deliver(ShardPortal parcels) {
        List<Row> fetched = new ArrayList<>(1);
        return parcels.fetch(1, frame -> {
                    execution.hold(frame.readableBytes());
                    fetched.add(Row.read(frame, US_ASCII));
                })
                .thenCompose(outcome -> {
                    if (fetched.isEmpty()) {
                        parcels.close();
                        return CompletableFuture.completedFuture(null);
                    }
                    senders.add(parcels.shard());
                    return send(fetched.getFirst()).thenCompose(sent -> deliver(parcels));
                });
    }

    private CompletableFuture<?> send(Row parcel) {
        if (needsNewShard(execution)) {
            throw refusal(execution);
        }
        List<Place> places =
                Stream.of(parcel.text(0).split(",")).map(this::place).toList();
        List<Integer> slots = places.stream()
                .map(place -> slot(execution.map(), place))
                .distinct()
                .toList();
        return execution
                .owners(keyspace, slots, Access.WRITE)
                .thenCompose(map -> Futures.all(byOwner(map, places).entrySet().stream()
                        .map(part -> stage(part.getKey(), parcel.text(1), part.getValue()))
                        .toList()));
    }

    private Place place(String keyAndBucket) {
        int colon = keyAndBucket.indexOf(':');
        byte[] text = HexFormat.of().parseHex(keyAndBucket, 0, colon);
        return new Place(
                KeyReader.comparing(keyspace.keyType()).ofTextFormat(text, 0, text.length, UTF_8),
                Integer.parseInt(keyAndBucket.substring(colon + 1)));
    }

    private int slot(ShardMap map, Place place) {
        return map.mapping(keyspace).slot(place.key, place.bucketHash);
    }

    /** The numbers of each shard's rows, as an array. */
    private Map<Shard, StringJoiner> byOwner(ShardMap map, List<Place> places) {
        Map<Shard, StringJoiner> numbers = new LinkedHashMap<>();
        for (int i = 0; i < places.size(); i++) {
            Shard owner = map.owner(keyspace, slot(map, places.get(i)));
            numbers.computeIfAbsent(owner, shard -> new StringJoiner(",", "{", "}"))
                    .add(Integer.toString(i + 1));
        }
        return numbers;
    }

    private CompletableFuture<?> stage(Shard owner, String sealed, StringJoiner numbers) {
        receivers.add(owner);
        Request request = Request.of(
                "SELECT drover.stage_arriving_rows($1, $2::pg_catalog.int4[], " + vacating + ")",
                Parameters.NONE
                        .plus(Oids.TEXT, false, sealed.getBytes(US_ASCII))
                        .plus(Oids.TEXT, false, numbers.toString().getBytes(US_ASCII)),
                Formats.TEXT);
        return execution
                .join(owner, Access.WRITE)
                .thenCompose(link -> link.run(request.withoutNotices(), RowSink.DISCARD));
    }

    /** A row that is known by its place has a new one, which only its new shard can note. */
    private CompletableFuture<?> insert(ShardLink receiver) {
        Carrying.Notes notes = carrying(execution).notes();
        String run = notes != null && notes.byPlace() ? notes.run().render(execution.source()) : "";
        return receiver.run(
                Request.of("SELECT drover.insert_arriving_rows(" + run + ")").withoutNotices(), RowSink.DISCARD);
    }

    /** Later steps of the client's statement must know the rows for written on their new shards. */
    private CompletableFuture<?> passOnNotes(ShardLink sender) {
        Carrying.Notes kept = carrying(execution).notes();
        if (kept == null || kept.byPlace()) {
            return CompletableFuture.completedFuture(sender);
        }
        String run = kept.run().render(execution.source());
        return sender.rows(Request.of("SELECT drover.notes_of_run(" + run + ")"))
                .thenCompose(rows -> {
                    byte[] notes = rows.getFirst().text(0).getBytes(US_ASCII);
                    execution.hold(notes.length);
                    Request adopt = Request.of(
                            "SELECT drover.adopt_notes(" + run + ", $1)",
                            Parameters.NONE.plus(Oids.TEXT, false, notes),
                            Formats.TEXT);
                    return onEach(receivers, link -> link.run(adopt, RowSink.DISCARD))
                            .thenApply(adopted -> sender);
                });
    }
}
