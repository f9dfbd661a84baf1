/**
 * The command scripts/benchmark. It starts its own servers and runs each workload on Drover, on one plain PostgreSQL
 * and on PgBouncer in turns, so that the ratios hold even on a machine whose speed drifts.
 */
package dev.drover.benchmarks;
