package dev.drover.planner.sql;

import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The name of a relation, function, type or collation, with whatever qualifies it. */
public record Name(Span span, List<String> parts) {
    /** The last part. */
    public String name() {
        return parts.getLast();
    }

    public @Nullable String schema() {
        return parts.size() < 2 ? null : parts.get(parts.size() - 2);
    }

    /** The name as SQL, quoted where it must be. */
    @Override
    public String toString() {
        return parts.stream().map(Quote::identifier).collect(Collectors.joining("."));
    }
}
