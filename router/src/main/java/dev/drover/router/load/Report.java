package dev.drover.router.load;

import dev.drover.planner.route.SoleKey;
import dev.drover.router.catalog.AdminSession;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** A router's tallies for one period, merged, with only the heaviest keys. */
final class Report {
    static final int MAX_KEYS = 100;

    private static final List<ToLongFunction<Counts>> MEASURES = List.of(
            each -> each.requests,
            each -> each.writes,
            each -> each.nanos,
            each -> each.rows,
            each -> each.bytes,
            each -> each.lockNanos);

    private final Map<Integer, ShardCounts> shards = new TreeMap<>();
    private final Map<Integer, Map<Integer, Counts>> slotsByKeyspace = new TreeMap<>();
    private final Map<Name, KeyCounts> keys = new HashMap<>();

    /** The parts of a split key are one key. */
    private record Name(int keyspaceId, String key) {}

    Report(List<Tally> tallies) {
        for (Tally tally : tallies) {
            tally.shards.forEach((id, counts) ->
                    shards.computeIfAbsent(id, absent -> new ShardCounts()).merge(counts));
            tally.slots.values().forEach(this::add);
        }
    }

    private void add(SlotCounts slot) {
        slotsByKeyspace
                .computeIfAbsent(slot.keyspaceId, absent -> new HashMap<>())
                .computeIfAbsent(slot.slot, absent -> new Counts())
                .add(slot);
        for (KeyCounts counts : slot.keys) {
            KeyCounts sum = keys.computeIfAbsent(
                    new Name(slot.keyspaceId, counts.key.key()), absent -> new KeyCounts(counts.key));
            sum.key = counts.key.slot() < sum.key.slot() ? counts.key : sum.key;
            sum.add(counts);
            sum.lockedTable = counts.lockedTable != 0 ? counts.lockedTable : sum.lockedTable;
        }
    }

    boolean isEmpty() {
        return shards.isEmpty();
    }

    /** The top by time and by requests, and those that must be reported whatever their load. */
    List<KeyCounts> heaviest(Predicate<SoleKey> always) {
        return Stream.of(
                        top(each -> each.nanos + each.lockNanos),
                        top(each -> each.requests),
                        keys.values().stream().filter(each -> always.test(each.key)))
                .flatMap(each -> each)
                .distinct()
                .toList();
    }

    private Stream<KeyCounts> top(ToLongFunction<KeyCounts> measure) {
        return keys.values().stream()
                .sorted(Comparator.comparingLong(measure).reversed())
                .limit(MAX_KEYS);
    }

    void send(AdminSession home, UUID router, double seconds, Predicate<SoleKey> always) {
        List<ShardCounts> ofShards = new ArrayList<>(shards.values());
        home.execute(
                "SELECT drover.add_shard_load(?, ?, ?, ?, ?, ?)",
                seconds,
                ints(shards.keySet()),
                measures(ofShards),
                ofShards.stream().mapToLong(each -> each.errors).toArray(),
                ofShards.stream().mapToLong(each -> each.crossShard).toArray(),
                ofShards.stream()
                        .flatMapToLong(each -> Arrays.stream(each.latencies))
                        .toArray());
        slotsByKeyspace.forEach((keyspace, slots) -> home.execute(
                "SELECT drover.add_slot_load(?, ?, ?)", keyspace, ints(slots.keySet()), measures(slots.values())));
        List<KeyCounts> heaviest = heaviest(always);
        home.execute(
                "SELECT drover.add_key_load(?, ?, ?, ?, ?, ?)",
                router,
                heaviest.stream().mapToInt(each -> each.key.keyspace().id()).toArray(),
                heaviest.stream().map(each -> each.key.key()).toArray(String[]::new),
                heaviest.stream().mapToInt(each -> each.key.slot()).toArray(),
                heaviest.stream().mapToInt(each -> each.lockedTable).toArray(),
                measures(heaviest));
    }

    private static int[] ints(Collection<Integer> numbers) {
        return numbers.stream().mapToInt(Integer::intValue).toArray();
    }

    /** One row for each measure, and one column for each thing counted. */
    private static long[][] measures(Collection<? extends Counts> counts) {
        return MEASURES.stream()
                .map(measure -> counts.stream().mapToLong(measure).toArray())
                .toArray(long[][]::new);
    }
}
