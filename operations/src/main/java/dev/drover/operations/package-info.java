/**
 * Work on the cluster that takes long or spans servers, over blocking JDBC: the job runner, its jobs, and the checks
 * that a server is fit to be a shard.
 */
package dev.drover.operations;
