/**
 * Whole moves on real servers: under traffic, with faults at each step, with the tables and the DDL that applications
 * have.
 */
package dev.drover.acceptance.move;
