/**
 * Counters that many transactions can add to at once.
 * Each is several rows on several shards, summed on read.
 */
package dev.drover.spring.counter;
