/**
 * Sagas: work over several keys as a chain of one-shard transactions, undone step by step if one aborts.
 * An outbox event asks for each step, and each step is an idempotent command.
 */
package dev.drover.spring.saga;
