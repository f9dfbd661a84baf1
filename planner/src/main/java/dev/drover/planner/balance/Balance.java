package dev.drover.planner.balance;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Chooses new owners for slots. Only a shard above its share gives, and only one below it takes, which is what moves the
 * least. Within that, each keyspace ends as even as it can, and slots go in runs.
 */
public final class Balance {
    /** A shard may be this much above its share before anything moves. Sampled sizes are no more exact. */
    public static final double TOLERANCE = 0.05;

    private final List<SlotLoad> slots;
    private final Map<Integer, Account> accounts = new TreeMap<>();
    private final Map<Integer, Double> totals = new TreeMap<>();
    private final List<Account> takers;
    private final Map<SlotLoad, Integer> targets = new HashMap<>();

    /** How far a shard is above its share, in all and by keyspace. */
    private static final class Account {
        final int shardId;
        final Map<Integer, Double> excessByKeyspace = new HashMap<>();
        /** The keyspaces in which the run of slots that it gives has ended. */
        final Set<Integer> given = new HashSet<>();

        double share;
        double excess;

        Account(int shardId) {
            this.shardId = shardId;
        }

        void add(int keyspaceId, double cost) {
            excess += cost;
            excessByKeyspace.merge(keyspaceId, cost, Double::sum);
        }

        double excess(int keyspaceId) {
            return excessByKeyspace.getOrDefault(keyspaceId, 0.0);
        }

        /** What it lacks of a keyspace, as far as it has room in all. */
        double room(int keyspaceId) {
            return -Math.max(excess, excess(keyspaceId));
        }

        boolean isDrained() {
            return share == 0;
        }
    }

    private Balance(List<SlotLoad> slots, Map<Integer, Double> weights) {
        double allWeight =
                weights.values().stream().mapToDouble(Double::doubleValue).sum();
        if (!(allWeight > 0) || weights.values().stream().anyMatch(weight -> weight < 0)) {
            throw new IllegalArgumentException("weights can't be negative or all 0: " + weights);
        }
        this.slots = slots;
        weights.keySet().forEach(id -> accounts.put(id, new Account(id)));
        for (SlotLoad slot : slots) {
            owner(slot).add(slot.keyspaceId(), slot.cost());
            totals.merge(slot.keyspaceId(), slot.cost(), Double::sum);
        }
        accounts.forEach((id, account) -> totals.forEach((keyspaceId, total) -> {
            double share = total * weights.getOrDefault(id, 0.0) / allWeight;
            account.share += share;
            account.add(keyspaceId, -share);
        }));
        takers =
                accounts.values().stream().filter(account -> account.excess < 0).toList();
    }

    /**
     * The new owner of each slot that should move, so that every shard's cost is in proportion to its weight.
     *
     * @param weights by shard id, for every shard; one with weight 0 loses all its slots
     */
    public static Map<SlotLoad, Integer> even(List<SlotLoad> slots, Map<Integer, Double> weights) {
        Balance balance = new Balance(slots, weights);
        boolean uneven = balance.accounts.values().stream()
                .anyMatch(account -> Math.abs(account.excess) > account.share * TOLERANCE);
        return uneven ? balance.plan(true) : Map.of();
    }

    /** The same, but only the slots of shards with weight 0 move. */
    public static Map<SlotLoad, Integer> drain(List<SlotLoad> slots, Map<Integer, Double> weights) {
        return new Balance(slots, weights).plan(false);
    }

    /** Slots that could upset the balance on their own go first, and the largest keyspace last, to fill the gaps. */
    private Map<SlotLoad, Integer> plan(boolean allGive) {
        double large = TOLERANCE
                * takers.stream().mapToDouble(taker -> taker.share).min().orElse(0);
        List<SlotLoad> offered = slots.stream()
                .filter(slot -> owner(slot).isDrained() || (allGive && owner(slot).excess > 0))
                .sorted(Comparator.comparing((SlotLoad slot) -> !owner(slot).isDrained())
                        .thenComparingDouble(Balance::bytesPerCost)
                        .thenComparingDouble(slot -> slot.cost() > large ? -slot.cost() : 0)
                        .thenComparingDouble(slot -> totals.getOrDefault(slot.keyspaceId(), 0.0))
                        .thenComparingInt(SlotLoad::keyspaceId)
                        .thenComparingInt(slot -> -slot.slot()))
                .toList();
        List<SlotLoad> passedOver = new ArrayList<>();
        Account last = null;
        for (SlotLoad slot : offered) {
            Account giver = owner(slot);
            Account taker = takerOf(slot, last);
            double half = slot.cost() / 2;
            boolean isLarge = slot.cost() > large;
            if (giver.isDrained()
                    || (!giver.given.contains(slot.keyspaceId())
                            && giver.excess(slot.keyspaceId()) >= half
                            && giver.excess >= (isLarge ? slot.cost() : half)
                            && -taker.excess >= half)) {
                give(slot, taker);
                last = taker;
            } else {
                passedOver.add(slot);
                if (!isLarge) {
                    giver.given.add(slot.keyspaceId());
                }
            }
        }
        // What is left to even out is less than a slot that was offered, or lies in other keyspaces than it should.
        passedOver.sort(Comparator.comparing(slot -> slot.cost() > large));
        for (SlotLoad slot : passedOver) {
            Account giver = owner(slot);
            Account taker = takerOf(slot, last);
            if (giver.excess > giver.share * TOLERANCE / 2 && taker.excess + slot.cost() < giver.excess) {
                give(slot, taker);
                last = taker;
            }
        }
        return targets;
    }

    /** In coarse steps, so that slots that are about as good a bargain stay in runs. */
    private static double bytesPerCost(SlotLoad slot) {
        return Math.rint(Math.log((slot.bytes() + 1) / slot.cost()));
    }

    private Account takerOf(SlotLoad slot, @Nullable Account last) {
        int keyspaceId = slot.keyspaceId();
        double half = slot.cost() / 2;
        if (last != null && last.room(keyspaceId) >= half) {
            return last;
        }
        Account neediest = takers.stream()
                .max(Comparator.comparingDouble(taker -> taker.room(keyspaceId)))
                .orElseThrow();
        if (neediest.room(keyspaceId) >= half) {
            return neediest;
        }
        return last != null && -last.excess >= slot.cost()
                ? last
                : takers.stream()
                        .min(Comparator.comparingDouble(taker -> taker.excess))
                        .orElseThrow();
    }

    private void give(SlotLoad slot, Account taker) {
        owner(slot).add(slot.keyspaceId(), -slot.cost());
        taker.add(slot.keyspaceId(), slot.cost());
        targets.put(slot, taker.shardId);
    }

    private Account owner(SlotLoad slot) {
        return Objects.requireNonNull(accounts.get(slot.ownerId()), "the owner of a slot has no weight");
    }
}
