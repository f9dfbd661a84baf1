/**
 * Real PostgreSQL servers as child processes, for the dev cluster and for tests: finding the programs, creating a data
 * folder, starting and stopping.
 */
package dev.drover.server.postgres;
