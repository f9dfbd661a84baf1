package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * SQL with holes for a statement's literals. It is built from one {@link Source} and can be rendered with any other
 * of the same shape.
 */
public final class Template {
    /** One more than there are holes. */
    private final List<String> pieces;

    private final List<Integer> holes;

    private Template(List<String> pieces, List<Integer> holes) {
        this.pieces = pieces;
        this.holes = holes;
    }

    /** SQL without holes. */
    public static Template of(String sql) {
        return new Template(List.of(sql), List.of());
    }

    public static Builder builder(Source source) {
        return new Builder(source);
    }

    public String render(Source source) {
        return holes.isEmpty()
                ? pieces.getFirst()
                : renderTo(new StringBuilder(), source).toString();
    }

    public StringBuilder renderTo(StringBuilder out, Source source) {
        for (int i = 0; i < holes.size(); i++) {
            int literal = holes.get(i);
            out.append(pieces.get(i)).append(source.text(), source.literalStart(literal), source.literalEnd(literal));
        }
        return out.append(pieces.getLast());
    }

    /** The index of the literal in each hole. */
    public List<Integer> literals() {
        return holes;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Template template && pieces.equals(template.pieces) && holes.equals(template.holes);
    }

    @Override
    public int hashCode() {
        return 31 * pieces.hashCode() + holes.hashCode();
    }

    /** The SQL with {@code ?0} for literal 0, and so on. */
    @Override
    public String toString() {
        StringBuilder out = new StringBuilder();
        for (int i = 0; i < holes.size(); i++) {
            out.append(pieces.get(i)).append('?').append(holes.get(i));
        }
        return out.append(pieces.getLast()).toString();
    }

    /** Replaces a span, or inserts at an empty one. */
    public record Edit(Span span, Template replacement) {
        public Edit(Span span, String sql) {
            this(span, Template.of(sql));
        }
    }

    /** Joins new SQL and spans of the source, in the order given. */
    public static final class Builder {
        private final Source source;
        private final List<String> pieces = new ArrayList<>();
        private final List<Integer> holes = new ArrayList<>();
        private final StringBuilder piece = new StringBuilder();

        private Builder(Source source) {
            this.source = source;
        }

        public Builder text(String sql) {
            piece.append(sql);
            return this;
        }

        public Builder literal(int index) {
            pieces.add(piece.toString());
            piece.setLength(0);
            holes.add(index);
            return this;
        }

        public Builder append(Template template) {
            for (int i = 0; i < template.holes.size(); i++) {
                text(template.pieces.get(i)).literal(template.holes.get(i));
            }
            return text(template.pieces.getLast());
        }

        /** Copies a span, with a hole for each literal. Comments around the statement are no part of its shape. */
        public Builder copy(Span span) {
            int from = Math.max(span.start(), source.body().start());
            int end = Math.min(span.end(), source.body().end());
            for (int i = source.literalsBefore(from); i < source.literalCount() && source.literalStart(i) < end; i++) {
                piece.append(source.text(), from, source.literalStart(i));
                literal(i);
                from = source.literalEnd(i);
            }
            piece.append(source.text(), from, Math.max(from, end));
            return this;
        }

        /**
         * Copies a span with those of the edits that lie in it. An edit inside a span that another replaces is
         * dropped; insertions at one place keep their order. Spaces keep a replacement apart from its neighbours.
         */
        public Builder copy(Span span, List<Edit> edits) {
            List<Edit> ordered = edits.stream()
                    .filter(edit -> span.contains(edit.span()))
                    .sorted(Comparator.<Edit>comparingInt(edit -> edit.span().start())
                            .thenComparing(edit -> !edit.span().isEmpty())
                            .thenComparingInt(edit -> -edit.span().end()))
                    .toList();
            int from = span.start();
            for (Edit edit : ordered) {
                if (edit.span().start() >= from) {
                    copy(new Span(from, edit.span().start()));
                    if (piece.isEmpty() ? !holes.isEmpty() : !isSeparator(piece.charAt(piece.length() - 1))) {
                        text(" ");
                    }
                    append(edit.replacement());
                    from = edit.span().end();
                    if (from < span.end() && !isSeparator(source.text().charAt(from))) {
                        text(" ");
                    }
                } else if (edit.span().end() > from) {
                    throw new IllegalArgumentException("edits overlap at " + edit.span());
                }
            }
            return copy(new Span(from, span.end()));
        }

        private static boolean isSeparator(char c) {
            return c == ' ' || c == '(' || c == ')' || c == ',';
        }

        public Template build() {
            List<String> all = new ArrayList<>(pieces);
            all.add(piece.toString());
            return new Template(List.copyOf(all), List.copyOf(holes));
        }
    }
}
