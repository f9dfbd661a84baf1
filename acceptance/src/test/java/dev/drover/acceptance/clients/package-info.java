/** Drivers, ORMs and tools at work on sharded tables. Each must see what it sees on one PostgreSQL. */
package dev.drover.acceptance.clients;
