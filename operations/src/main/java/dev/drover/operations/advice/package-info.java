/**
 * Advice on a database that isn't sharded: whether to shard it, and by which key. It only reads, and only PostgreSQL's
 * catalogs and statistics.
 */
package dev.drover.operations.advice;
