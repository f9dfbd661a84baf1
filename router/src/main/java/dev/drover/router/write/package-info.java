/**
 * Runs writes that reach several shards, by the plans of {@code planner.write}. It also carries the changed rows of
 * reference tables from the home shard to the others.
 */
package dev.drover.router.write;
