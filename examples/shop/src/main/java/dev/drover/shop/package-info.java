/**
 * A shop on a sharded database: customers and their orders in one keyspace, and stock in another.
 * The migrations say where the tables live; the rest is ordinary Spring.
 */
package dev.drover.shop;
