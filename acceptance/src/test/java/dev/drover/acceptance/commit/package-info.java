/**
 * Commits across shards: crashes at each step, recovery, what readers see, and deadlocks.
 * Steps are paused on the wire, between the router and a real server.
 */
package dev.drover.acceptance.commit;
