/** Carries DDL and calls such as create_distributed_table to every shard. Blocking code, for a virtual thread. */
package dev.drover.router.ddl;
