package dev.drover.planner.balance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.drover.planner.balance.LoadBalance.Plan;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LoadBalanceTest {
    private static final Map<Integer, Double> THREE = Map.of(0, 1.0, 1, 1.0, 2, 1.0);

    @Test
    void randomLoadsEndNearTheLeastPeakThatTheirHottestKeyAllows() {
        for (long seed = 0; seed < 200; seed++) {
            Random random = new Random(seed);
            int shards = 2 + random.nextInt(6);
            Map<Integer, Double> weights = new HashMap<>();
            IntStream.range(0, shards).forEach(id -> weights.put(id, 1.0));
            double exponent = 0.5 + random.nextDouble();
            double[] costs = new double[64];
            int[] slotOf = random.ints(1000, 0, costs.length).toArray();
            IntStream.range(0, 1000).forEach(key -> costs[slotOf[key]] += Math.pow(key + 1, -exponent));
            List<SlotLoad> slots = IntStream.range(0, costs.length)
                    .mapToObj(slot -> new SlotLoad(1, slot, random.nextInt(shards), costs[slot], 1000))
                    .toList();
            List<KeyLoad> keys = IntStream.range(0, 100)
                    .mapToObj(key -> new KeyLoad(slots.get(slotOf[key]), "k" + key, Math.pow(key + 1, -exponent), 10))
                    .toList();
            double share = slots.stream().mapToDouble(SlotLoad::cost).sum() / shards;

            Plan plan = LoadBalance.plan(slots, keys, Map.of(), weights);

            double[] after = new double[shards];
            slots.forEach(slot -> after[plan.slots().getOrDefault(slot, slot.ownerId())] += slot.cost());
            plan.keys().forEach((key, shard) -> {
                after[plan.slots().getOrDefault(key.slot(), key.slot().ownerId())] -= key.cost();
                after[shard] += key.cost();
            });
            double peak = IntStream.range(0, shards)
                    .mapToDouble(id -> after[id] / share)
                    .max()
                    .orElseThrow();
            assertThat(plan.peak()).as("seed " + seed).isCloseTo(peak, within(0.01));
            assertThat(peak).as("seed " + seed).isLessThan(1.2 * Math.max(1, 1 / share));
        }
    }

    @Test
    void twoHotKeysOfOneSlotAreParted() {
        SlotLoad hot = new SlotLoad(1, 100, 0, 61, 1000);
        List<SlotLoad> slots = withTail(hot);
        List<KeyLoad> keys = List.of(new KeyLoad(hot, "a", 30, 400), new KeyLoad(hot, "b", 30, 400));

        Plan plan = LoadBalance.plan(slots, keys, Map.of(), THREE);

        assertThat(plan.keys()).isNotEmpty();
        assertThat(plan.peak()).isLessThan(1.1);
    }

    @Test
    void nothingMovesWhereAKeyAloneIsTheExcess() {
        SlotLoad whale = new SlotLoad(1, 100, 0, 10_000, 1000);

        Plan plan = LoadBalance.plan(withTail(whale), List.of(new KeyLoad(whale, "a", 9_999, 900)), Map.of(), THREE);

        assertThat(plan.slots()).isEmpty();
        assertThat(plan.keys()).isEmpty();
        assertThat(plan.peak()).isGreaterThan(2.9);
    }

    @Test
    void weightsAndWorkThatCannotMoveDecideTheShares() {
        Plan plan = LoadBalance.plan(withTail(), List.of(), Map.of(0, 10.0), Map.of(0, 1.0, 1, 1.0, 2, 2.0));

        assertThat(plan.loads().get(0)).isCloseTo(10, within(1.0));
        assertThat(plan.loads().get(2)).isCloseTo(20, within(1.0));
    }

    private static List<SlotLoad> withTail(SlotLoad... hot) {
        List<SlotLoad> slots = new ArrayList<>(List.of(hot));
        IntStream.range(0, 60).forEach(slot -> slots.add(new SlotLoad(1, slot, slot % 3, 0.5, 1000)));
        return slots;
    }
}
