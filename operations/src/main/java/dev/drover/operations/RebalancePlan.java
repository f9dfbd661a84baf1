package dev.drover.operations;

import dev.drover.planner.balance.KeyLoad;
import dev.drover.planner.balance.SlotLoad;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a rebalance or a drain would do.
 *
 * @param slots all of them, with their sizes
 * @param targets the new owner of each slot that moves
 * @param keys the shard of each key that gets a slot of its own
 * @param loads for a plan by load, each shard's before and after, in units of the mean
 */
record RebalancePlan(
        List<SlotLoad> slots,
        Map<SlotLoad, Integer> targets,
        Map<KeyLoad, Integer> keys,
        Map<Integer, List<Double>> loads,
        @Nullable String message) {

    record Isolation(int keyspaceId, int sourceId, int targetId, List<Integer> slots, long bytes, String key) {}

    List<Integer> keyspaceIds() {
        return Stream.concat(targets.keySet().stream(), keys.keySet().stream().map(KeyLoad::slot))
                .map(SlotLoad::keyspaceId)
                .distinct()
                .sorted()
                .toList();
    }

    List<Isolation> isolations() {
        return keys.entrySet().stream()
                .map(entry -> {
                    KeyLoad key = entry.getKey();
                    SlotLoad slot = key.slot();
                    return new Isolation(
                            slot.keyspaceId(),
                            slot.ownerId(),
                            entry.getValue(),
                            List.of(slot.slot()),
                            key.bytes(),
                            key.key());
                })
                .toList();
    }

    Map<String, Object> report(Member shard) {
        long ofKeys = keys.entrySet().stream()
                .mapToLong(key -> key.getKey().bytes()
                        * ((key.getValue() == shard.id() ? 1 : 0)
                                - (owner(key.getKey().slot()) == shard.id() ? 1 : 0)))
                .sum();
        Map<String, Object> report = new LinkedHashMap<>();
        report.put("shard", shard.name());
        report.put("bytes_before", bytes(shard, SlotLoad::ownerId));
        report.put("bytes_after", bytes(shard, this::owner) + ofKeys);
        List<Double> load = loads.get(shard.id());
        if (load != null) {
            report.put("load_before", load.getFirst());
            report.put("load_after", load.getLast());
        }
        return report;
    }

    private int owner(SlotLoad slot) {
        return targets.getOrDefault(slot, slot.ownerId());
    }

    private long bytes(Member shard, ToIntFunction<SlotLoad> owner) {
        return slots.stream()
                .filter(slot -> owner.applyAsInt(slot) == shard.id())
                .mapToLong(SlotLoad::bytes)
                .sum();
    }
}
