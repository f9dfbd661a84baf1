/**
 * Reads large tables a few pages at a time, so that no lock is held for long, and compares their rows between two
 * shards.
 */
package dev.drover.operations.rows;
