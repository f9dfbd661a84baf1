/**
 * Runs plans for SELECT over several shards, and explains them. The router only carries rows between the steps:
 * every comparison, sum and sort is PostgreSQL's.
 */
package dev.drover.router.query;
