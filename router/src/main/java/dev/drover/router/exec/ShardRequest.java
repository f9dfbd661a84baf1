package dev.drover.router.exec;

import dev.drover.planner.placement.Shard;

/** A statement, and where it runs. */
public record ShardRequest(Shard shard, Request request) {}
