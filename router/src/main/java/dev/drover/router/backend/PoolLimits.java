package dev.drover.router.backend;

import java.time.Duration;

/**
 * The bounds of one event loop's pool for one role on one shard.
 *
 * @param size connections, not counting those that clients keep for state of their own
 * @param maxWait for a connection, after which the statement fails
 * @param maxIdle after which an unused connection is closed
 */
public record PoolLimits(int size, Duration maxWait, Duration maxIdle) {

    /** Transactions that hold another connection may go this far, or a full pool could deadlock with another. */
    int sizeWithReserve() {
        return size * 2;
    }
}
