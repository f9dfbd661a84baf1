/**
 * The job that moves slots between two shards while they are written: copy, follow, verify, cut over, keep the way
 * back open, and clean up. Any runner can take it up at any point.
 */
package dev.drover.operations.move;
