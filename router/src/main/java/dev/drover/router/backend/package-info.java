/**
 * Connections to shards: the queue of expected replies, pools, and the pipelining of many clients' short reads. All of
 * it belongs to one event loop.
 */
package dev.drover.router.backend;
