package dev.drover.spring.saga;

/** Thrown by a step that can never succeed. Its work is rolled back, and the steps before it are compensated. */
public class SagaAbortedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public SagaAbortedException(String reason) {
        super(reason);
    }
}
