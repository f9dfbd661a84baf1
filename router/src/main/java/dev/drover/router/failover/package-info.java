/** Which server is each shard's primary now, how fresh its replicas are, and this router's share of its connections. */
package dev.drover.router.failover;
