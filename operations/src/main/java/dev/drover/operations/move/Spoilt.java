package dev.drover.operations.move;

/** The copies can no longer be trusted to follow their originals. The message says why, as a clause. */
final class Spoilt extends RuntimeException {
    private static final long serialVersionUID = 1;

    Spoilt(String reason) {
        super(reason, null, false, false);
    }
}
