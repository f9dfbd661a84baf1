/**
 * A mixed workload through proxies and an in-process router, during endless moves, while routers and shards are killed
 * and frozen and connections are cut. scripts/faults runs it for as long as you like.
 */
package dev.drover.acceptance.faults;
