/**
 * Tests of how plans over several shards run: values that cross, large inputs, limits, cursors and EXPLAIN.
 * Which plan a query gets is tested elsewhere.
 */
package dev.drover.acceptance.fanout;
