/**
 * What the acceptance tests run on: real PostgreSQL servers shared within a JVM, fresh databases, clusters with
 * routers, and PostgreSQL's client programs.
 */
package dev.drover.acceptance.harness;
