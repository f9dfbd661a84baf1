package dev.drover.planner.write;

import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A statement whose calls, where each shard would answer for itself, are replaced by Drover's of the same names.
 *
 * @param <V> what the new calls are told
 */
public final class Substitution<V> {
    /** Replaces a span of the statement, or inserts at an empty one. */
    public record Change<V>(Span span, Function<V, String> sql) {
        static <V> Change<V> insert(int offset, String sql) {
            return new Change<>(Span.at(offset), values -> sql);
        }

        /** For edits that copy no literal. */
        public static <V> List<Change<V>> of(List<Template.Edit> edits) {
            return edits.stream()
                    .map(edit -> new Change<V>(edit.span(), values -> " " + edit.replacement() + " "))
                    .toList();
        }
    }

    private record Piece<V>(Template kept, Template replaced, Function<V, String> sql) {}

    private final List<Piece<V>> pieces = new ArrayList<>();
    private final Template rest;

    private Substitution(Source source, List<Change<V>> changes) {
        int from = source.body().start();
        for (Change<V> change : changes.stream()
                .sorted(Comparator.comparingInt(each -> each.span.start()))
                .toList()) {
            pieces.add(new Piece<>(
                    copy(source, new Span(from, change.span.start())), copy(source, change.span), change.sql));
            from = change.span.end();
        }
        rest = copy(source, new Span(from, source.body().end()));
    }

    /** Null if nothing is to change. */
    public static <V> @Nullable Substitution<V> of(Source source, List<Change<V>> changes) {
        return changes.isEmpty() ? null : new Substitution<>(source, changes);
    }

    /** The statement's calls of one of PostgreSQL's functions. */
    public static Stream<Expr.Call> calls(Plan plan, String name) {
        return plan.statement().findAll(Expr.Call.class).stream()
                .filter(call -> call.name().name().equals(name) && isBuiltIn(plan.resolution(), call));
    }

    static boolean isBuiltIn(Resolution resolution, Expr.Call call) {
        String schema = call.name().schema();
        return schema != null
                ? schema.equals("pg_catalog")
                : resolution.names().routines(call).stream()
                        .allMatch(routine -> routine.name().schema().equals("pg_catalog"));
    }

    private static Template copy(Source source, Span span) {
        return Template.builder(source).copy(span).build();
    }

    /** The new text, for any statement of the shape. */
    public String render(Source source, V values) {
        StringBuilder sql =
                new StringBuilder(source.text().substring(0, source.body().start()));
        pieces.forEach(piece -> piece.kept.renderTo(sql, source).append(piece.sql.apply(values)));
        return rest.renderTo(sql, source).toString();
    }

    /** Where an error's position in the new text lies in the statement. Positions count characters from 1. */
    public int originalPosition(Source source, V values, int position) {
        int start = 1 + length(source.text().substring(0, source.body().start()));
        int shift = 0;
        for (Piece<V> piece : pieces) {
            start += length(piece.kept.render(source));
            int added = length(piece.sql.apply(values));
            if (position < start + added) {
                return Math.min(position, start) - shift;
            }
            start += added;
            shift += added - length(piece.replaced.render(source));
        }
        return position - shift;
    }

    private static int length(String text) {
        return text.codePointCount(0, text.length());
    }
}
