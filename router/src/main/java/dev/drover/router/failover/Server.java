package dev.drover.router.failover;

import dev.drover.router.login.ShardAddress;

/** One spell of one server as a shard's primary. Connections that were made in another must not be used. */
public record Server(ShardAddress address, String system, long timeline) {

    boolean precedes(Standing other) {
        return system.equals(other.system()) && timeline < other.timeline();
    }
}
