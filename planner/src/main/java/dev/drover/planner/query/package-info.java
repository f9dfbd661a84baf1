/**
 * Plans for a SELECT that spans shards: what each shard can do alone, and the SQL that finishes over their results.
 */
package dev.drover.planner.query;
