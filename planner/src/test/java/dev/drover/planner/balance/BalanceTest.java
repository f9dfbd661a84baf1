package dev.drover.planner.balance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BalanceTest {
    private static final Map<Integer, Double> FOUR = Map.of(0, 1.0, 1, 1.0, 2, 1.0, 3, 1.0);

    @Test
    void randomClustersEndEvenForTheFewestBytes() {
        for (long seed = 0; seed < 300; seed++) {
            Random random = new Random(seed);
            Map<Integer, Double> weights = new HashMap<>(Map.of(0, 1.0));
            int shards = 2 + random.nextInt(7);
            IntStream.range(1, shards).forEach(id -> weights.put(id, (double) random.nextInt(4)));
            List<SlotLoad> slots = randomSlots(random, shards);
            double largest = slots.stream().mapToDouble(SlotLoad::cost).max().orElseThrow();
            Map<Integer, Double> before = excess(slots, weights);
            double total = slots.stream().mapToDouble(SlotLoad::cost).sum();

            Map<SlotLoad, Integer> plan = Balance.even(slots, weights);

            String as = "seed " + seed;
            List<SlotLoad> after = apply(slots, plan);
            assertThat(after).as(as).allMatch(slot -> weights.get(slot.ownerId()) > 0);
            plan.forEach((slot, target) -> {
                assertThat(before.get(slot.ownerId())).as(as).isPositive();
                assertThat(before.get(target)).as(as).isNegative();
            });
            double allWeight = weights.values().stream().mapToDouble(w -> w).sum();
            excess(after, weights)
                    .forEach((id, over) -> assertThat(over)
                            .as(as)
                            .isLessThanOrEqualTo(
                                    Math.max(largest, Balance.TOLERANCE * total * weights.get(id) / allWeight)));
            double least =
                    before.values().stream().mapToDouble(e -> Math.max(e, 0)).sum();
            assertThat(plan.keySet().stream().mapToDouble(SlotLoad::cost).sum())
                    .as(as)
                    .isLessThanOrEqualTo(least + largest * shards);
            if (largest < total / allWeight / 500) {
                assertThat(Balance.even(after, weights)).as(as).isEmpty();
            }

            assertThat(Balance.drain(slots, weights).keySet())
                    .as(as)
                    .isEqualTo(new HashSet<>(slots.stream()
                            .filter(slot -> weights.get(slot.ownerId()) == 0)
                            .toList()));

            long limit = 1 + random.nextLong((long) total);
            List<Transfer> transfers = Transfer.of(plan, limit);
            assertThat(transfers)
                    .as(as)
                    .allMatch(t -> t.bytes() <= limit || t.slots().size() == 1);
            assertThat(transfers.stream().mapToInt(t -> t.slots().size()).sum())
                    .as(as)
                    .isEqualTo(plan.size());
        }
    }

    @Test
    void everyKeyspaceOfAnAdoptedDatabaseIsSpreadInRuns() {
        List<SlotLoad> slots = new ArrayList<>(atHome(1, slot -> 999));
        slots.addAll(atHome(2, slot -> 0));
        List<Transfer> transfers = Transfer.of(Balance.even(slots, FOUR), Long.MAX_VALUE);
        assertThat(transfers).hasSize(6).allSatisfy(transfer -> {
            assertThat(transfer.slots()).hasSize(1024);
            assertThat(transfer.slots().getLast() - transfer.slots().getFirst()).isEqualTo(1023);
        });
    }

    @Test
    void fewRowsStillMoveInARunAndARemainder() {
        for (int seed = 0; seed < 20; seed++) {
            long[] bytes = new long[4096];
            new Random(seed).ints(seed % 2 == 0 ? 400 : 5000, 0, 4096).forEach(slot -> bytes[slot] += 200);
            assertThat(Transfer.of(Balance.even(atHome(1, slot -> bytes[slot]), FOUR), Long.MAX_VALUE))
                    .as("seed " + seed)
                    .hasSize(3)
                    .allMatch(t -> t.slots().stream()
                                    .filter(slot -> !t.slots().contains(slot - 1))
                                    .count()
                            <= 2);
        }
    }

    @Test
    void aSlotLargerThanAShareStaysAndTheOthersLeaveIt() {
        List<SlotLoad> slots = atHome(1, slot -> slot == 4000 ? 1_000_000 : 99);
        assertThat(apply(slots, Balance.even(slots, FOUR)))
                .filteredOn(slot -> slot.ownerId() == 0)
                .extracting(SlotLoad::slot)
                .containsExactly(4000);
    }

    @Test
    void busySlotsThatAreSmallMoveBeforeLargeOnes() {
        List<SlotLoad> slots = IntStream.range(0, 100)
                .mapToObj(slot -> new SlotLoad(1, slot, 0, 10, slot % 2 == 0 ? 5 : 5_000))
                .toList();
        assertThat(Balance.even(slots, Map.of(0, 1.0, 1, 1.0)).keySet())
                .hasSize(50)
                .allMatch(slot -> slot.bytes() == 5);
    }

    private static List<SlotLoad> atHome(int keyspace, IntToLongFunction bytes) {
        return IntStream.range(0, 4096)
                .mapToObj(slot -> SlotLoad.sized(keyspace, slot, 0, bytes.applyAsLong(slot)))
                .toList();
    }

    private static List<SlotLoad> randomSlots(Random random, int shards) {
        List<SlotLoad> slots = new ArrayList<>();
        boolean skewed = random.nextBoolean();
        int count = random.nextInt(4) == 0 ? 4096 : 16 + random.nextInt(200);
        for (int keyspace = random.nextInt(3); keyspace < 3; keyspace++) {
            int scale = 1 << random.nextInt(16);
            int owner = 0;
            for (int slot = 0; slot < count; slot++) {
                owner = random.nextInt(count / 4) == 0 ? random.nextInt(shards) : owner;
                long bytes = random.nextInt(scale) * (skewed && random.nextInt(count / 2) == 0 ? count / 3L : 1);
                slots.add(SlotLoad.sized(keyspace, slot, owner, bytes));
            }
        }
        return slots;
    }

    private static List<SlotLoad> apply(List<SlotLoad> slots, Map<SlotLoad, Integer> plan) {
        return slots.stream()
                .map(s ->
                        new SlotLoad(s.keyspaceId(), s.slot(), plan.getOrDefault(s, s.ownerId()), s.cost(), s.bytes()))
                .toList();
    }

    private static Map<Integer, Double> excess(List<SlotLoad> slots, Map<Integer, Double> weights) {
        double perWeight = slots.stream().mapToDouble(SlotLoad::cost).sum()
                / weights.values().stream().mapToDouble(w -> w).sum();
        Map<Integer, Double> excess = new HashMap<>();
        weights.forEach((id, weight) -> excess.put(id, -weight * perWeight));
        slots.forEach(slot -> excess.merge(slot.ownerId(), slot.cost(), Double::sum));
        return excess;
    }
}
