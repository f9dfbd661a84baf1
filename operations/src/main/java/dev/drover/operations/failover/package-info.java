/** What a person does about a shard's servers: adds a replica, names a new primary, or accepts an older copy. */
package dev.drover.operations.failover;
