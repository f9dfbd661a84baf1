package dev.drover.spring.command;

/** An id was used again for another request. Nothing was run. */
public final class CommandConflictException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public CommandConflictException(String what, String id) {
        super(what + " \"" + id + "\" was already used with another payload");
    }
}
