package dev.drover.operations;

import dev.drover.planner.balance.KeyLoad;
import dev.drover.planner.balance.LoadBalance;
import dev.drover.planner.balance.SlotLoad;
import dev.drover.router.catalog.AdminSession;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Plans a rebalance from the time that routers have measured for each slot and key. */
final class ByLoad {
    /** Routers report every two seconds. */
    private static final int LEAST_SECONDS = 5;
    /** The busiest shard may be this far above its share before the plan says why. */
    private static final double UNEVEN = 1.25;

    private record Cost(int keyspaceId, int slot, double cost) {}

    private record Key(int keyspaceId, int slot, String keyspace, String key, double cost, long bytes, boolean free) {}

    private record Measured(double seconds, Map<Integer, Double> shards, List<Cost> slots, List<Key> keys) {}

    private final Measured measured;
    private final Map<Integer, Double> weights;
    private final double total;

    ByLoad(AdminSession home, String period, Map<Integer, Double> weights) {
        measured = home.json(Measured.class, "SELECT drover.load_to_balance(?::interval)", period);
        this.weights = weights;
        total = measured.shards().values().stream().reduce(0.0, Double::sum);
    }

    /** Only slots of {@code free} may move. */
    RebalancePlan plan(List<SlotLoad> all, List<SlotLoad> free) {
        if (measured.seconds() < LEAST_SECONDS || !(total > 0)) {
            return new RebalancePlan(
                    all,
                    Map.of(),
                    Map.of(),
                    Map.of(),
                    "There is no load to plan from. It takes " + LEAST_SECONDS + " s of traffic since the last move.");
        }
        Map<List<Integer>, SlotLoad> sized = new HashMap<>();
        free.forEach(slot -> sized.put(List.of(slot.keyspaceId(), slot.slot()), slot));
        Map<List<Integer>, SlotLoad> loaded = new LinkedHashMap<>();
        Map<Integer, Double> fixed = new HashMap<>(measured.shards());
        for (Cost cost : measured.slots()) {
            List<Integer> place = List.of(cost.keyspaceId(), cost.slot());
            SlotLoad slot = sized.get(place);
            if (slot != null) {
                loaded.put(place, slot.costing(cost.cost()));
                fixed.merge(slot.ownerId(), -cost.cost(), (whole, part) -> Math.max(0, whole + part));
            }
        }
        List<KeyLoad> keys = measured.keys().stream()
                .filter(Key::free)
                .flatMap(key -> Optional.ofNullable(loaded.get(List.of(key.keyspaceId(), key.slot()))).stream()
                        .map(slot -> new KeyLoad(slot, key.key(), key.cost(), key.bytes())))
                .toList();
        LoadBalance.Plan plan = LoadBalance.plan(List.copyOf(loaded.values()), keys, fixed, weights);

        Map<SlotLoad, Integer> targets = new HashMap<>();
        plan.slots().forEach((slot, shard) -> targets.put(slot.bySize(), shard));
        Map<KeyLoad, Integer> isolated = new LinkedHashMap<>();
        plan.keys()
                .forEach((key, shard) ->
                        isolated.put(new KeyLoad(key.slot().bySize(), key.key(), key.cost(), key.bytes()), shard));
        Map<Integer, List<Double>> loads = new HashMap<>();
        measured.shards()
                .forEach((id, before) -> loads.put(
                        id, List.of(ofMean(before), ofMean(plan.loads().getOrDefault(id, 0.0)))));
        return new RebalancePlan(all, targets, isolated, loads, verdict(plan));
    }

    private double ofMean(double cost) {
        return Math.round(100 * cost * measured.shards().size() / total) / 100.0;
    }

    private @Nullable String verdict(LoadBalance.Plan plan) {
        if (plan.peak() <= UNEVEN) {
            return null;
        }
        double largestShare = total
                * weights.values().stream().reduce(0.0, Math::max)
                / weights.values().stream().reduce(0.0, Double::sum);
        String cause = measured.keys().stream()
                .max(Comparator.comparingDouble(Key::cost))
                .filter(key -> key.cost() > largestShare)
                .map(key -> String.format(
                        Locale.ROOT,
                        "Key %s of %s alone is %.1f shares: spread it with \"drover tenant split\", or cap it with"
                                + " \"drover tenant limit\".",
                        key.key(),
                        key.keyspace(),
                        key.cost() / largestShare))
                .orElse("That work belongs to no one key, or to keys too hot to divide evenly: see \"drover top\" and"
                        + " the view drover.statements.");
        return String.format(
                Locale.ROOT,
                "No %smove can help: the busiest shard keeps %.1f times its share. %s",
                plan.slots().isEmpty() && plan.keys().isEmpty() ? "" : "further ",
                plan.peak(),
                cause);
    }
}
