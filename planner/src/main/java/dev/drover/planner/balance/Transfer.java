package dev.drover.planner.balance;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Slots of one keyspace that go from one shard to another in one move. */
public record Transfer(int keyspaceId, int sourceId, int targetId, List<Integer> slots, long bytes) {

    /**
     * Groups slots into moves of at most {@code maxBytes}; a larger slot moves alone.
     *
     * @param targets the shard that each slot goes to
     */
    public static List<Transfer> of(Map<SlotLoad, Integer> targets, long maxBytes) {
        Comparator<Map.Entry<SlotLoad, Integer>> byRoute = Comparator.<Map.Entry<SlotLoad, Integer>>comparingInt(
                        entry -> entry.getKey().keyspaceId())
                .thenComparingInt(entry -> entry.getKey().ownerId())
                .thenComparingInt(Map.Entry::getValue);
        List<Transfer> transfers = new ArrayList<>();
        List<Map.Entry<SlotLoad, Integer>> group = new ArrayList<>();
        long bytes = 0;
        for (Map.Entry<SlotLoad, Integer> entry : targets.entrySet().stream()
                .sorted(byRoute.thenComparingInt(each -> each.getKey().slot()))
                .toList()) {
            if (!group.isEmpty()
                    && (byRoute.compare(group.getFirst(), entry) != 0
                            || bytes + entry.getKey().bytes() > maxBytes)) {
                transfers.add(of(group, bytes));
                group.clear();
                bytes = 0;
            }
            group.add(entry);
            bytes += entry.getKey().bytes();
        }
        if (!group.isEmpty()) {
            transfers.add(of(group, bytes));
        }
        return transfers;
    }

    private static Transfer of(List<Map.Entry<SlotLoad, Integer>> group, long bytes) {
        SlotLoad first = group.getFirst().getKey();
        return new Transfer(
                first.keyspaceId(),
                first.ownerId(),
                group.getFirst().getValue(),
                group.stream().map(entry -> entry.getKey().slot()).toList(),
                bytes);
    }
}
