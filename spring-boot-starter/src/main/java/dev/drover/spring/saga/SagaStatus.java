package dev.drover.spring.saga;

import org.jspecify.annotations.Nullable;

/**
 * Where a saga stands.
 *
 * @param step the step that is next to run or to be compensated; null once the saga has finished
 * @param reason why a step aborted, if one did
 */
public record SagaStatus(
        State state, @Nullable String step, @Nullable String reason) {
    public enum State {
        PENDING,
        COMPENSATING,
        DONE,
        COMPENSATED
    }
}
