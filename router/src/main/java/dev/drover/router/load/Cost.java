package dev.drover.router.load;

/**
 * What one statement took.
 *
 * @param rows those that it returned or changed
 * @param bytes those sent to the client
 */
public record Cost(boolean writes, boolean failed, long nanos, long rows, long bytes) {}
