package dev.drover.spring.paging;

import org.jspecify.annotations.Nullable;

/** A client sent text that is no cursor of this list. */
public final class InvalidCursorException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    InvalidCursorException(@Nullable Throwable cause) {
        super("invalid cursor: pass a page's \"next\" unchanged, to the list that gave it", cause);
    }
}
