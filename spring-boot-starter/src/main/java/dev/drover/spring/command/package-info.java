/**
 * Idempotent commands: work that takes effect once, however often it is asked for.
 * The result commits with the work, in a row beside the key's own.
 */
package dev.drover.spring.command;
