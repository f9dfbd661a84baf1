package dev.drover.router.backend;

import dev.drover.planner.placement.Shard;

/** One pool at one moment: its connections, and the statements that wait for one. */
public record PoolUse(Shard shard, int busy, int idle, int waiting, int size) {}
