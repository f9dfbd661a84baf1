/**
 * Which slots to move so that shards carry even shares.
 * It knows slots only by their cost and size, so it serves any measure of load.
 */
package dev.drover.planner.balance;
