/**
 * The migrations that are written in Java.
 * Flyway runs them in order with those in the resources.
 */
package db.migration;
