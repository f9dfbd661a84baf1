package dev.drover.spring.paging;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.data.domain.KeysetScrollPosition;
import org.springframework.data.domain.Window;

/**
 * A page for a client.
 *
 * @param next the cursor of the following page, or null on the last
 */
public record CursorPage<T>(List<T> items, @Nullable String next) {
    /** The window must come from keyset scrolling. */
    public static <T> CursorPage<T> of(Window<T> window) {
        if (!window.hasNext() || window.isEmpty()) {
            return new CursorPage<>(window.getContent(), null);
        }
        if (!(window.positionAt(window.size() - 1) instanceof KeysetScrollPosition last)) {
            throw new IllegalArgumentException("the window was scrolled by offset; start from Cursors.position");
        }
        KeysetScrollPosition next = last.scrollsForward() ? last : (KeysetScrollPosition) window.positionAt(0);
        return new CursorPage<>(window.getContent(), Cursors.of(next));
    }
}
