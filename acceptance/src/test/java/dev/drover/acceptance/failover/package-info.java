/** Replicas, promotions and the connection budget, on real primaries and standbys. */
package dev.drover.acceptance.failover;
