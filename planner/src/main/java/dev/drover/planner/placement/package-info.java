/** Where rows live: the hash from a key to its slot, and the map from slots to shards. */
package dev.drover.planner.placement;
