package dev.drover.router.query;

import dev.drover.router.exec.ShardRequest;
import java.util.List;

/**
 * One step of a write over several shards, as EXPLAIN shows it.
 *
 * @param output where its rows go
 * @param requests what each shard is sent; none if that depends on the rows
 */
public record WriteStep(String kind, String output, String sql, List<ShardRequest> requests) {}
