/**
 * The TPC-H schema, data and queries, for tests and benchmarks.
 */
package dev.drover.acceptance.tpch;
