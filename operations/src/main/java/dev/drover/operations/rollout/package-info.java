/** Changes of schema that take several steps: backfills, and the drift that keeps moves from starting. */
package dev.drover.operations.rollout;
