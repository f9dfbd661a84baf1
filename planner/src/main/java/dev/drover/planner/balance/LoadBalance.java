package dev.drover.planner.balance;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Evens out work. It plans once with whole slots and once with the hot keys taken out of theirs, and isolates keys only
 * if that leaves the busiest shard less to do, or copies far less.
 */
public final class LoadBalance {
    /** A shard that takes a hot slot may have to pass on its own cooler ones. */
    private static final int ROUNDS = 4;
    /** Measured load is noisy, so a plan must take this much off the busiest shard. */
    private static final double LEAST_GAIN = 0.05;

    private final Map<Integer, Double> fixed;
    private final Map<Integer, Double> shares = new HashMap<>();

    /**
     * What should move.
     *
     * @param slots the new owner of each slot that moves
     * @param keys the shard of each key that leaves its slot, which may be where it is now
     * @param loads each shard's cost afterwards, by its id
     * @param peak the highest of these, in units of that shard's share
     */
    public record Plan(
            Map<SlotLoad, Integer> slots, Map<KeyLoad, Integer> keys, Map<Integer, Double> loads, double peak) {
        long bytes() {
            long ofKeys = keys.entrySet().stream()
                    .mapToLong(entry -> {
                        KeyLoad key = entry.getKey();
                        return (entry.getValue() == key.slot().ownerId() ? 0 : key.bytes())
                                - (slots.containsKey(key.slot()) ? key.bytes() : 0);
                    })
                    .sum();
            return ofKeys + slots.keySet().stream().mapToLong(SlotLoad::bytes).sum();
        }
    }

    private LoadBalance(List<SlotLoad> slots, Map<Integer, Double> fixed, Map<Integer, Double> weights) {
        this.fixed = fixed;
        double total = Stream.concat(slots.stream().map(SlotLoad::cost), fixed.values().stream())
                .reduce(0.0, Double::sum);
        double allWeight = weights.values().stream().reduce(0.0, Double::sum);
        weights.forEach((id, weight) -> shares.put(id, total * weight / allWeight));
    }

    /**
     * Plans for slots that have load; idle ones aren't worth moving.
     *
     * @param fixed by shard id, the cost that belongs to no slot
     * @param weights by shard id, for every shard; one with weight 0 loses all its slots
     */
    public static Plan plan(
            List<SlotLoad> slots, List<KeyLoad> keys, Map<Integer, Double> fixed, Map<Integer, Double> weights) {
        LoadBalance balance = new LoadBalance(slots, fixed, weights);
        Plan unchanged = balance.outcome(Map.of(), Map.of(), slots);
        Plan whole = balance.even(slots, List.of());
        Plan parted = balance.even(slots, keys);
        boolean partingHelps = parted.peak() < whole.peak() * (1 - LEAST_GAIN)
                || (parted.peak() < whole.peak() * (1 + LEAST_GAIN) && parted.bytes() < whole.bytes() / 2);
        Plan best = partingHelps ? parted : whole;
        boolean drains = slots.stream().anyMatch(slot -> weights.getOrDefault(slot.ownerId(), 0.0) == 0);
        return drains || best.peak() < unchanged.peak() * (1 - LEAST_GAIN) ? best : unchanged;
    }

    private Plan even(List<SlotLoad> slots, List<KeyLoad> keys) {
        double hot = Balance.TOLERANCE
                * shares.values().stream().filter(share -> share > 0).reduce(Double.MAX_VALUE, Math::min);
        Map<SlotLoad, SlotLoad> rests = new LinkedHashMap<>();
        slots.forEach(slot -> rests.put(slot, slot));
        Map<KeyLoad, SlotLoad> parts = new LinkedHashMap<>();
        for (KeyLoad key : keys) {
            SlotLoad rest = rests.get(key.slot());
            if (rest != null && key.cost() > hot) {
                double cost = Math.min(key.cost(), rest.cost() * 0.999);
                long bytes = Math.min(key.bytes(), rest.bytes());
                parts.put(key, new SlotLoad(rest.keyspaceId(), -1 - parts.size(), rest.ownerId(), cost, bytes));
                rests.put(key.slot(), rest.less(cost, bytes));
            }
        }
        List<SlotLoad> pieces = new ArrayList<>(rests.values());
        pieces.addAll(parts.values());
        List<SlotLoad> placed = place(pieces);

        Map<SlotLoad, Integer> owners = new HashMap<>();
        for (int i = 0; i < pieces.size(); i++) {
            owners.put(pieces.get(i), placed.get(i).ownerId());
        }
        Map<SlotLoad, Integer> moved = new HashMap<>();
        rests.forEach((slot, rest) -> moved.put(slot, owners.getOrDefault(rest, slot.ownerId())));
        Map<KeyLoad, Integer> isolated = new LinkedHashMap<>();
        parts.forEach((key, part) -> isolated.put(key, owners.getOrDefault(part, part.ownerId())));
        isolated.entrySet()
                .removeIf(key -> key.getValue().equals(moved.get(key.getKey().slot())));
        moved.entrySet().removeIf(slot -> slot.getValue() == slot.getKey().ownerId());
        return outcome(moved, isolated, placed);
    }

    /** The same pieces in the same order, with their owners after the best round. */
    private List<SlotLoad> place(List<SlotLoad> pieces) {
        Map<Integer, Double> room = new HashMap<>();
        shares.forEach((id, share) -> room.put(id, Math.max(share - fixed.getOrDefault(id, 0.0), share / 1000)));
        List<List<SlotLoad>> rounds = new ArrayList<>();
        List<SlotLoad> placed = pieces;
        while (rounds.size() < ROUNDS && !pieces.isEmpty()) {
            Map<SlotLoad, Integer> targets = Balance.even(placed, room);
            placed = placed.stream()
                    .map(piece -> piece.on(targets.getOrDefault(piece, piece.ownerId())))
                    .toList();
            rounds.add(placed);
        }
        return rounds.stream()
                .min(Comparator.comparingDouble(
                        round -> outcome(Map.of(), Map.of(), round).peak()))
                .orElse(pieces);
    }

    private Plan outcome(Map<SlotLoad, Integer> slots, Map<KeyLoad, Integer> keys, List<SlotLoad> placed) {
        Map<Integer, Double> loads = new HashMap<>(fixed);
        placed.forEach(piece -> loads.merge(piece.ownerId(), piece.cost(), Double::sum));
        double peak = shares.entrySet().stream()
                .filter(share -> share.getValue() > 0)
                .mapToDouble(share -> loads.getOrDefault(share.getKey(), 0.0) / share.getValue())
                .max()
                .orElse(0);
        return new Plan(slots, keys, loads, peak);
    }
}
