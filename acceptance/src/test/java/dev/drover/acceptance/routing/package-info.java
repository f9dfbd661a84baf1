/** Statements that are sent to one shard, in a key scope or not, against plain PostgreSQL. */
package dev.drover.acceptance.routing;
