package dev.drover.planner.balance;

/** A key that shares its slot with others, and its part of that slot's cost and bytes. */
public record KeyLoad(SlotLoad slot, String key, double cost, long bytes) {}
