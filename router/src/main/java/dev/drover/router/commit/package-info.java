/**
 * What makes transactions over several shards safe: two-phase commit and its recovery, the barrier that makes such
 * commits look atomic to readers, and the detection of deadlocks that no one shard can see.
 */
package dev.drover.router.commit;
