package dev.drover.planner.sql;

/** The chars of {@link Source#text()} from {@code start} up to {@code end}. An empty span is a place to insert at. */
public record Span(int start, int end) {
    public static Span at(int offset) {
        return new Span(offset, offset);
    }

    public boolean isEmpty() {
        return start == end;
    }

    public boolean contains(Span other) {
        return start <= other.start && other.end <= end;
    }
}
