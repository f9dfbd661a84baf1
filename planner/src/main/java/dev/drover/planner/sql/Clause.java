package dev.drover.planner.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A clause that may be left out. If it is, both spans are empty and lie where it can be inserted, right after the
 * previous token.
 *
 * @param span the clause with its keywords
 * @param content the clause without its leading keywords
 */
public record Clause<T extends Node>(Span span, Span content, List<T> items) {
    static <T extends Node> Clause<T> absent(int offset) {
        return new Clause<>(Span.at(offset), Span.at(offset), List.of());
    }

    public boolean isPresent() {
        return !span.isEmpty();
    }

    /** The item of a clause that has at most one, such as WHERE. */
    public @Nullable T item() {
        return items.isEmpty() ? null : items.getFirst();
    }
}
