/**
 * A connection without a network: a blocking socket for pgjdbc at one end, a Netty channel for the router at the other.
 * It carries bytes only, so a client in the same process gets the same router as one over TCP.
 */
package dev.drover.router.memory;
