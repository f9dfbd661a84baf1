/**
 * A JUnit extension that gives tests real PostgreSQL shards and a router.
 * It knows nothing of Spring; the starter reads the same annotation.
 */
package dev.drover.junit;
