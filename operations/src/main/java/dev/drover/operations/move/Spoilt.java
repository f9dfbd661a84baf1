package dev.drover.operations.move;

/** The copies can no longer be trusted to follow their originals. */
final class Spoilt extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** A clause that can follow "because". */
    final String reason;

    Spoilt(String reason) {
        super(reason, null, false, false);
        this.reason = reason;
    }
}
