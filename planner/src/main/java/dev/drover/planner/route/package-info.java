/** Which shards a statement can touch, and what else it may do: footprints, effects, key scopes and code in shards. */
package dev.drover.planner.route;
