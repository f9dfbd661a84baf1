/**
 * COPY, reference tables and writes over several shards, through a router and against one plain PostgreSQL. What needs
 * nothing but SQL is in the differential suite's cases.
 */
package dev.drover.acceptance.write;
