package dev.drover.router.constraint;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * Takes the changes to global indexes that shards have recorded, and has the owners of their slots apply them, in the
 * client's transaction. All truncations come first and all additions last, so a value can pass from one row to another.
 */
public final class EntryCarrier {
    /** The field in which a 23505 gives the slot of the row that has the value, or -1 if the snapshot lacks it. */
    public static final char HOLDER_SLOT = 'd';

    /** The function accepts this text alone. */
    private static final Request TAKE =
            Request.of("SELECT * FROM drover.take_entries()").prepared().withoutNotices();

    private static final int TRUNCATION = -2;
    /** A parcel has about 128 kB. */
    private static final int PARCELS_AT_ONCE = 8;

    private final Execution execution;
    private final Owners owners;
    private final List<Source> sources;

    /** Gives a map by which these slots can be written until the transaction ends. */
    public interface Owners extends BiFunction<Keyspace, Collection<Integer>, CompletableFuture<ShardMap>> {}

    private record Parcel(
            Shard from, int index, Keyspace keyspace, int change, int size, List<Integer> slots, byte[] sealed) {
        static Parcel of(Shard from, Row row) {
            return new Parcel(
                    from,
                    (int) row.number(0),
                    new Keyspace((int) row.number(1), "global index", KeyType.INTEGER),
                    (int) row.number(2),
                    (int) row.number(3),
                    Stream.of(row.text(4).split(",")).map(Integer::valueOf).toList(),
                    row.text(5).getBytes(US_ASCII));
        }
    }

    /** One shard's parcels, which come in the order of their kinds of change. */
    private static final class Source {
        private final ShardPortal portal;
        private final Deque<Parcel> fetched = new ArrayDeque<>();
        private boolean exhausted;

        Source(ShardLink link) {
            portal = link.open(TAKE);
        }

        CompletableFuture<?> refill() {
            if (exhausted || !fetched.isEmpty()) {
                return CompletableFuture.completedFuture(this);
            }
            return portal.fetch(
                            PARCELS_AT_ONCE, frame -> fetched.add(Parcel.of(portal.shard(), Row.read(frame, US_ASCII))))
                    .thenAccept(outcome -> {
                        exhausted = !outcome.isSuspended();
                        if (exhausted) {
                            portal.close();
                        }
                    });
        }
    }

    private EntryCarrier(Execution execution, Owners owners, List<ShardLink> links) {
        this.execution = execution;
        this.owners = owners;
        sources = links.stream().map(Source::new).toList();
    }

    /** It fails with 23505, and {@link #HOLDER_SLOT} set, if another row has one of the values. */
    public static CompletableFuture<Void> carry(Execution execution, List<Shard> from, Owners owners) {
        return execution
                .join(from, Access.WRITE)
                .thenCompose(links -> new EntryCarrier(execution, owners, links).deliver(new ArrayList<>()))
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(
                        Futures.cause(failure) instanceof SqlError error
                                ? error.with(SqlError.CONTEXT, null).with(SqlError.POSITION, null)
                                : failure));
    }

    /** @param truncations those seen so far; they wait until it is known which shards have made them already */
    private CompletableFuture<Void> deliver(List<Parcel> truncations) {
        return Futures.all(sources.stream().map(Source::refill).toList()).thenCompose(refilled -> {
            List<Parcel> batch = nextBatch();
            if (!batch.isEmpty() && batch.getFirst().change() == TRUNCATION) {
                truncations.addAll(batch);
                return deliver(truncations);
            }
            CompletableFuture<Void> truncated = truncate(truncations);
            return batch.isEmpty()
                    ? truncated
                    : truncated
                            .thenCompose(done ->
                                    Futures.all(batch.stream().map(this::send).toList()))
                            .thenCompose(sent -> deliver(new ArrayList<>()));
        });
    }

    private List<Parcel> nextBatch() {
        int first = sources.stream()
                .flatMap(source -> source.fetched.stream())
                .map(Parcel::change)
                .min(Comparator.naturalOrder())
                .orElse(0);
        List<Parcel> batch = new ArrayList<>();
        for (Source source : sources) {
            while (!source.fetched.isEmpty() && source.fetched.getFirst().change() == first) {
                batch.add(source.fetched.removeFirst());
            }
        }
        return batch;
    }

    private CompletableFuture<Void> truncate(List<Parcel> truncations) {
        List<CompletableFuture<Long>> sent = new ArrayList<>();
        for (int index : truncations.stream().map(Parcel::index).distinct().toList()) {
            List<Parcel> same =
                    truncations.stream().filter(each -> each.index() == index).toList();
            execution.map().shards().stream()
                    .filter(shard -> same.stream().noneMatch(each -> each.from().equals(shard)))
                    .forEach(shard -> sent.add(apply(same.getFirst(), shard)));
        }
        return Futures.all(sent).thenAccept(counts -> {});
    }

    private CompletableFuture<Void> send(Parcel parcel) {
        return owners.apply(parcel.keyspace(), parcel.slots())
                .thenCompose(map -> Futures.all(parcel.slots().stream()
                        .map(slot -> map.owner(parcel.keyspace(), slot))
                        .distinct()
                        .map(shard -> apply(parcel, shard))
                        .toList()))
                .thenAccept(counts -> {
                    if (counts.stream().mapToLong(Long::longValue).sum() != parcel.size()) {
                        throw SqlError.of(
                                SqlState.SERIALIZATION_FAILURE,
                                "could not serialize access due to a concurrent move of a global index");
                    }
                });
    }

    private CompletableFuture<Long> apply(Parcel parcel, Shard shard) {
        Request request = Request.of(
                "SELECT drover_index.apply_" + parcel.index() + "($1)",
                Parameters.NONE.plus(Oids.TEXT, false, parcel.sealed()),
                Formats.TEXT);
        return execution
                .join(shard, Access.WRITE)
                .thenCompose(link -> link.rows(request.prepared().withoutNotices()))
                .thenApply(rows -> rows.getFirst().number(0));
    }
}
