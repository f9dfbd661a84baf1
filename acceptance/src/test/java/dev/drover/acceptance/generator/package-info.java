/**
 * Makes random queries that have exactly one right answer, and compares Drover's with plain PostgreSQL's. A seed
 * replays a query, and a failure is shrunk by making its random choices simpler.
 */
package dev.drover.acceptance.generator;
